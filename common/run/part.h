/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A part is what several tools share: stages, options and a struct of state. A tool holds that
 * struct anywhere in its own state, and declares where:
 *
 *	.parts = PARTS(PART(sampler, struct state, sampler)),
 *
 * The runner adds its own parts after those: container labels, the shape, the ring buffer of events
 * and stacks. A stage then runs each part's `before`, the tool's callback, and each part's `after`,
 * in that order, until one fails.
 */
#pragma once

#include "common/cli/opt.h"

struct job;

/* All are optional. */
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
	/*
	 * The window has closed for good: emits what is still unfinished,
	 * before the last report.
	 */
	int (*emit_unfinished)(struct job *job);
	/* Writes the records of job->generation. */
	int (*report)(struct job *job);
	/* Calls job_write_extra_table(), if view.has_extra_table is set. */
	int (*extra_table)(struct job *job);
	/* The trace is over: adds notes to the summary. */
	int (*conclude)(struct job *job);
	/* Runs even if an earlier stage failed or never ran. */
	int (*release)(struct job *job);
};

struct part {
	/*
	 * They fill its state, and --help lists them after the tool's, under `title` if there is
	 * one. Options whose letters or order differ by tool are macros for the tools' tables
	 * instead.
	 */
	const struct opt *opts;
	const char *title;
	struct stages before; /* what the tool's callback builds on */
	struct stages after;
};

/* One part of one tool. */
struct part_use {
	const struct part *part;
	size_t offset; /* of its state, in: */
	enum {
		IN_TOOL_STATE,
		IN_SHAPE_STATE,
		IN_JOB,
	} home;
	size_t switch_at; /* 1 + the offset of a bool in the tool's state, or 0 */
};

#define TOOL_PARTS_MAX 4
#define JOB_PARTS_MAX (TOOL_PARTS_MAX + 4)

/* Declares NAME_part, whose state is a `type`. */
#define DECLARE_PART(name, type)        \
	typedef type name##_part_state; \
	extern const struct part name##_part

/* Compiles only if the member is a `wanted`. */
#define OFFSET_OF_TYPE(type, member, wanted) \
	_Generic(&((type *)0)->member, wanted * : offsetof(type, member))

#define PARTS(...)          \
	{                   \
		__VA_ARGS__ \
	}
#define PART(name, type, member, ...)                                                            \
	{                                                                                        \
		.part = &name##_part, .offset = OFFSET_OF_TYPE(type, member, name##_part_state), \
		__VA_ARGS__                                                                      \
	}
/* Its stages run only while the bool `flag` is set, so the tool does not get its options. */
#define PART_IF(name, type, member, flag) \
	PART(name, type, member, .switch_at = OFFSET_OF_TYPE(type, flag, bool) + 1)

/* It lasts as long as the job. NULL if the job has no such part. */
#define PART_STATE(job, name) ((name##_part_state *)job_part_state(job, &name##_part))
void *job_part_state(struct job *job, const struct part *part);
