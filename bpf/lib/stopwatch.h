/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Times one operation at a time for each task, such as a system call or a reclaim. */
#pragma once

#include "bpf/lib/task_state.h"

TASK_STATE(stopwatch, u64)

static __always_inline void stopwatch_start(struct task_struct *task)
{
	u64 *since = stopwatch_create(task);

	if (!since)
		return;
	if (*since)
		lose(LOSS_UNMATCHED);
	*since = bpf_ktime_get_ns();
}

/* False if it was not running: the operation is older than the trace, or out of scope. */
static __always_inline bool stopwatch_stop(struct task_struct *task, u64 *elapsed)
{
	u64 *since = stopwatch_find(task);

	if (!since || !*since)
		return false;
	*elapsed = bpf_ktime_get_ns() - *since;
	*since = 0;
	return true;
}
