/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Times one operation at a time for each task, such as a system call or a reclaim. */
#pragma once

#include "bpf/lib/scope.h"

#define UNTIMED (~0ULL)

TASK_STATE(stopwatch, u64)

static __always_inline void stopwatch_start(struct task_struct *task)
{
	u64 *since = stopwatch_try_create(task);

	if (!since)
		return;
	if (*since)
		lose(LOSS_UNMATCHED);
	*since = bpf_ktime_get_ns();
}

/* 0 if it is not running. */
static __always_inline u64 stopwatch_since(struct task_struct *task)
{
	const u64 *since = stopwatch_find(task);

	return since ? *since : 0;
}

/*
 * False if it was not running: the operation is older than the trace, or out of scope. For a task
 * that found no room it gives UNTIMED: call lose_for_task_state() in place of each record.
 */
static __always_inline bool stopwatch_stop(struct task_struct *task, u64 *elapsed)
{
	u64 *since = stopwatch_find(task);

	if (!since && task_state_ran_out() && scope_has_task(task)) {
		*elapsed = UNTIMED;
		return true;
	}
	if (!since || !*since)
		return false;
	*elapsed = bpf_ktime_get_ns() - *since;
	*since = 0;
	return true;
}
