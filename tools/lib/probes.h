/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the tools that take probes on their command line share. */
#pragma once

#include "tools/lib/follow.h"

/* The part parses the operands, finds their attach points when configuring, and attaches them. */
struct probes {
	struct attach_points points;
	VEC(struct probe_spec) specs;
	struct follow follow;
	bool is_regex;
	bool with_returns;	/* the tool sets this if it follows each call to its return */
	bool has_programs;	/* or this, if an operand goes on after the probe's name */
	bool finds_own_points;	/* or this, if it has no operands, and attaches its own */
	bool explains_empty;	/* or this, if it has said why there are no records */
	bool counts_unfinished; /* or this, if it accounts for what has not ended itself */
	bool awaits_match;	/* with --follow, some probe has no attach point at the start */
	bool maps_page_twice;	/* the command did, when last seen in its loader */
};

DECLARE_PART(probes, struct probes);

#define OPT_PROBES_REGEX(letter, type, member)            \
	OPT_FLAG(letter, "regexp", type, member.is_regex, \
		 "names are regular expressions, matched from their start")
#define OPT_PROBES_CPU(type, member) \
	OPT_NUMBER('c', "cpu", "N", type, member, 65535, "only hits on this CPU")
#define OPT_PROBES_MAX(type, member)                                                    \
	OPT_UINT(0, "max-probes", "N", type, member.points.limit, 1, ATTACH_POINTS_MAX, \
		 "refuse to probe more attach points than this (1000)")

#define OPT_PROBES_FOLLOW(type, member)                  \
	OPT_FLAG(0, "follow", type, member.follow.is_on, \
		 "also probe matching files that are loaded later")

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
#define PROBES_IF_EMPTY "no task in the scope got to the probe"

/* How many attach points there can be in this run, and so how many names. */
size_t probes_capacity(const struct probes *probes);
/* When configuring, for a tool that finds its own: `add` gets the job and each new file of this
 * name. */
void probes_follow(struct job *job, const char *library,
		   void (*add)(void *job, struct binary *binary));
/* For a tool that finds its own attach points. */
int probes_attach(struct job *job);
/* Passes on what the attach points have to say so far. */
void probes_note(struct job *job, struct attach_points *points);
