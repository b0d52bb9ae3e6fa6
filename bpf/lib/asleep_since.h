/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How long a task has been asleep, with no program having seen it fall asleep. */
#pragma once

#include "bpf/abi/in_flight.h"
#include "bpf/lib/task.h"

/*
 * When the task last left a CPU, or a little later; 0 if it is awake. A queue's task clock leaves
 * out interrupts, and stands still on an idle CPU, so ours makes up for the time since it stopped.
 */
static __always_inline u64 asleep_since(struct task_struct *task)
{
	struct task_struct___clock *sleeper = (void *)task, *self = (void *)bpf_get_current_task();
	struct rq___clock *queue;
	s64 asleep, idle;

	if (task_state(task) == TASK_RUNNING)
		return 0;
	if (!bpf_core_field_exists(sleeper->se.cfs_rq))
		return SINCE_UNKNOWN;
	queue = BPF_CORE_READ(sleeper, se.cfs_rq, rq);
	idle = BPF_CORE_READ(self, se.cfs_rq, rq, clock) - BPF_CORE_READ(queue, clock);
	asleep = BPF_CORE_READ(queue, clock_task) - BPF_CORE_READ(sleeper, se.exec_start) + idle;
	return asleep > 0 ? bpf_ktime_get_ns() - asleep : 0;
}
