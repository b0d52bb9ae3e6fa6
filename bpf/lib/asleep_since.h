/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* How long a task has been asleep, with no program having seen it fall asleep. */
#pragma once

#include "bpf/abi/in_flight.h"
#include "bpf/lib/task.h"

/* By the run queues' clock, when the task last got a CPU, plus what it then ran; 0 if not known. */
static __always_inline u64 end_of_last_run(struct task_struct___clock *task)
{
	u64 arrival;

	if (!bpf_core_field_exists(task->sched_info.last_arrival))
		return 0;
	arrival = BPF_CORE_READ(task, sched_info.last_arrival);
	if (!arrival)
		return 0;
	return arrival + BPF_CORE_READ(task, se.sum_exec_runtime) -
	       BPF_CORE_READ(task, se.prev_sum_exec_runtime);
}

/*
 * When the task last left a CPU, or a little later; 0 if it is awake. A queue's task clock leaves
 * out interrupts, and stands still on an idle CPU, so ours makes up for the time since it stopped.
 */
static __always_inline u64 asleep_since(struct task_struct *task)
{
	struct task_struct___clock *sleeper = (void *)task, *self = (void *)bpf_get_current_task();
	struct rq___clock *queue;
	s64 asleep;
	u64 left;

	if (task_state(task) == TASK_RUNNING)
		return 0;
	if (!bpf_core_field_exists(sleeper->se.cfs_rq))
		return SINCE_UNKNOWN;
	queue = BPF_CORE_READ(sleeper, se.cfs_rq, rq);
	left = BPF_CORE_READ(sleeper, se.exec_start);
	/* A migration clears exec_start, and from 6.12 a task may still be queued in its sleep. */
	if (left)
		left += BPF_CORE_READ(queue, clock) - BPF_CORE_READ(queue, clock_task);
	else
		left = end_of_last_run(sleeper);
	if (!left)
		return SINCE_UNKNOWN;
	asleep = BPF_CORE_READ(self, se.cfs_rq, rq, clock) - left;
	return asleep > 0 ? bpf_ktime_get_ns() - asleep : 0;
}
