/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tools that take probes on their command line share. */
#pragma once

#include "common/run/tool.h"
#include "common/trace/target.h"

/* The tool's state starts with this. */
struct probes {
	struct targets targets;
	VEC(struct probe_spec) specs;
	bool is_regex;
	bool with_returns; /* the tool sets this if it follows each call to its return */
	bool has_programs; /* or this, if an operand goes on after the probe's name */
};

#define OPT_PROBES_REGEX(letter)                            \
	OPT_FLAG(letter, "regexp", struct probes, is_regex, \
		 "names are regular expressions, matched from their start")
#define OPT_PROBES_CPU(type, member) \
	OPT_NUMBER('c', "cpu", "N", type, member, 65535, "only hits on this CPU")
#define OPT_PROBES_MAX                                                               \
	OPT_UINT(0, "max-probes", "N", struct probes, targets.limit, 1, TARGETS_MAX, \
		 "refuse to probe more places than this (1000)")

#define PROBES_STACK_RING_SIZE (16 << 20)
#define PROBES_TRIAL                               \
	(const char *const[])                      \
	{                                          \
		"t:sched:sched_process_exec", NULL \
	}
/* Nothing calls it. The Makefile exports it, so that a stripped program still has its name. */
void bpflight_trial(void);
#define PROBES_TRIAL_FUNCTION                         \
	(const char *const[])                         \
	{                                             \
		"/proc/self/exe:bpflight_trial", NULL \
	}
#define PROBES_COST \
	"about a tenth of a microsecond for each hit in the kernel, and one or more in user space. Without --pid, every process that maps a probed file pays that."
#define PROBES_IF_EMPTY "a compiler may have inlined the function where it is used"

/* Stages. A tool that finds its own targets begins with the first in place of the next two. */
void probes_init(struct job *job);
int probes_prepare(struct job *job);
int probes_configure(struct job *job);
int probes_attach(struct job *job);
int probes_conclude(struct job *job);
int probes_release(struct job *job);

/* Ends the run, as the user has all that was asked for. */
void probes_satisfy(struct job *job);
/* Passes on what the targets have to say so far. */
void probes_note(struct job *job);
