/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Waits for a CPU, from a wakeup or a preemption. The includer defines the next two functions. */
#pragma once

#include "bpf/lib/in_flight.h"
#include "bpf/cpu/span.h"

static __always_inline void wait_began(struct task_struct *task, struct span *wait);
static __always_inline void wait_ended(struct task_struct *task, const struct span *wait,
				       u64 length, struct task_struct *prev);

/* 0 unless the task is waiting now. */
static __always_inline u64 waiting_since(struct task_struct *task)
{
	return task_on_cpu(task) ? 0 : span_since(task, span_number(task));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	bool runnable = preempt || task_state(prev) == TASK_RUNNING;
	struct span *begun = runnable && !task_is_idle(prev) ? span_begin(prev) : NULL;
	struct span *ended = task_is_idle(next) || scope_never_had(next)
				     ? NULL
				     : span_end(next, span_number(next));
	u64 now = 0;

	if (begun) {
		now = begun->since = bpf_ktime_get_ns();
		wait_began(prev, begun);
	}
	if (ended)
		wait_ended(next, ended, span_length(ended, now ?: bpf_ktime_get_ns()), prev);
	return 0;
}

/*
 * A task that is woken before it has left the CPU does not wait. One that was preempted on its way
 * to sleep can be woken while it waits, and span_begin() leaves that wait alone.
 */
static __always_inline int woken(struct task_struct *task)
{
	struct span *wait = task_on_cpu(task) || task_is_idle(task) ? NULL : span_begin(task);

	if (wait) {
		wait->since = bpf_ktime_get_ns();
		wait_began(task, wait);
	}
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(wakeup, struct task_struct *task)
{
	return woken(task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(wakeup_new, struct task_struct *task)
{
	return woken(task);
}
