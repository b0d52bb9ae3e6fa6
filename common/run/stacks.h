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

/* Runs an iterator that takes stacks. */
int job_iterate_stacks(struct job *job, const char *program);
