/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A tool is a constant descriptor and a few callbacks. It never parses argv, prints, sleeps,
 * handles signals or exits. docs/writing-a-tool.md walks through one.
 */
#pragma once

#include "common/base/error.h"
#include "common/cli/help.h"
#include "common/out/schema.h"
#include "common/trace/ring.h"
#include "common/trace/scope.h"

struct job;

/* All are optional. In each stage the tool's callback comes first, then its shape's. */
struct stages {
	/* Checks the options, and sets up the view. It has no privileges or kernel yet. */
	int (*prepare)(struct job *job);
	/* Sets constants and chooses programs, before they are loaded. */
	int (*configure)(struct job *job);
	/* Attaches what is not a tracepoint. The window is still closed. */
	int (*attach)(struct job *job);
	/* The window has just opened. */
	int (*begin)(struct job *job);
	/* Runs a few times a second. */
	int (*tick)(struct job *job);
	/* A report is due: the last chance to add to it. */
	int (*flush)(struct job *job);
	/* Writes the records of job->generation. */
	int (*report)(struct job *job);
	/* The trace is over: adds notes to the summary. */
	int (*conclude)(struct job *job);
	/* Runs even if an earlier stage failed or never ran. */
	int (*release)(struct job *job);
};

/* What all tools of one kind have in common. */
struct shape {
	enum record_kind kind;
	const char *title;
	const struct opt *opts;
	const struct positional *positionals;
	size_t state_size;
	struct stages stages;
};

extern const struct shape event_shape, hist_shape, stack_shape;

struct tool {
	const char *name;
	const char *summary;
	const char *cost;
	const char *subject;  /* what it counts, in the plural: "no execs" */
	const char *if_empty; /* the likeliest reason for having seen none */
	const struct example *examples;
	const struct shape *shape;
	const struct bpf_image *bpf;
	const struct opt *opts;
	const struct column *columns;
	enum unit unit;
	size_t state_size;
	const void *defaults; /* the state before options, if it is not all zero */
	struct stages stages;

	/* Of an event tool: turns a record from BPF into a row for job_emit(). */
	void (*event)(struct job *job, const void *data, size_t size);
	/* Of a histogram tool: turns a key from BPF into a row of `row_size` bytes. */
	void (*describe)(struct job *job, const void *key, void *row);
	size_t key_size, row_size;
};

/* One tool in one run. */
struct job {
	const struct tool *tool;
	struct run *run;
	void *state, *shape_state;
	struct view view;
	struct probe probe;
	bool keyed;	/* histograms are split by key */
	u32 generation; /* being reported */
	u64 records;	/* written so far */
};

const struct kernel *job_kernel(const struct job *job);
struct scope *job_scope(const struct job *job);
void job_write(struct job *job, const struct record *record);
/* Tells the user now, and in the summary. Each text is said once. */
void job_note(struct job *job, const char *format, ...) PRINTF_LIKE(2);
/* Keeps bpflight's own process out of the scope. */
void job_skip_self(struct job *job);

static inline void job_emit(struct job *job, const void *row)
{
	job_write(job, &(struct record){ .row = row });
}

/* BCC's filters by pinned map, and the letter that its C tools have for a cgroup. */
#define OPTS_BCC_MAPS                                     \
	OPT_REFUSED(0, "cgroupmap", "use --cgroup PATH"), \
		OPT_REFUSED(0, "mntnsmap", "use --container ID")
#define OPT_BCC_CGROUP OPT_ALIAS('c', NULL, "cgroup")
