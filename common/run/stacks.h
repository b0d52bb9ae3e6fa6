/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a tool that takes stacks may ask of the runner. */
#pragma once

#include "common/run/tool.h"

/*
 * When preparing, for a tool of another shape. Each histogram's key then starts with a struct
 * stack_owner; an event goes to job_emit_with_stack(), which with neither kind is job_emit().
 */
void job_take_stacks(struct job *job, bool user, bool kernel);
void job_emit_with_stack(struct job *job, const void *row, const struct stack_owner *owner);
/* Replaces an owner's ids by what they stand for, or else counts its events as lost. */
bool job_resolve_stack(struct job *job, struct stack_owner *owner, u64 events);
/* Writes a record that stands for `total.count` hits of any task, with the stacks of such an owner.
 */
void job_write_merged_stack(struct job *job, struct record record, const struct stack_owner *owner,
			    struct stack_total total);

/* The rest is of the stack shape. Call these two when preparing. */
void job_show_wakers(struct job *job, bool only_wakers);
/* A table of the hottest functions, redrawn each second. */
void job_show_live(struct job *job);

/*
 * For a tool whose own map holds stacks' ids from one report to the next.
 * Call this when attaching.
 */
void job_keep_stacks(struct job *job);
/*
 * Replaces an owner's ids by what they stand for. Unless this is their
 * last use, they stay known.
 */
bool job_find_stack(struct job *job, struct stack_owner *owner, bool is_last_use);
/*
 * Writes the first few of a dict's values, whose keys are such owners.
 * Text has a limit by default.
 */
void job_write_totals(struct job *job, struct stack_total *const *totals, size_t count,
		      u32 by_default, struct opt_number asked);

/* Names the frames of an owner that job_find_stack() has found. They last for the call. */
void job_name_stack(struct job *job, const struct stack_owner *owner,
		    void (*use)(void *context, const struct stack *stack), void *context);

/*
 * When preparing, for a child profile or offcputime. Its view becomes `timed`, and it has no
 * reports: as of an event job, records come as they happen, within half a second, and an interval
 * each second brings the losses. A wait is written when it ends, if it took -m, by default 1 ms.
 */
void job_time_stacks(struct job *job);
/* Has such a job write what it holds at once, with the waits that are still going on. */
int job_flush_timed_stacks(struct job *job);
/*
 * When preparing, for a tool whose stacks can be timed: times them if the user's format wants it.
 * A page with a heat map gets them in its one report, and then totals of those that had no room.
 */
int job_time_stacks_for_format(struct job *job, bool has_heat_map);
/* For the runner. */
void job_write_timed_stacks(struct job *job, bool at_once);

static inline bool job_streams_stacks(const struct job *job)
{
	return job->stacks.config.timing == TIMING_STREAM;
}

/* Runs an iterator that takes stacks. */
int job_iterate_stacks(struct job *job, struct program_name program);
