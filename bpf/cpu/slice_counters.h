/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counts perf events for any scope. Each CPU has its own counters, and what they gain during a
 * task's on-CPU slice there is that task's. The includer defines slice_counts(), and first
 * SLICE_COUNTERS.
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/abi/slice_counters.h"

struct oncpu_slice {
	u64 task;
	u64 since; /* 0 if the task was out of scope, and the counters were not read */
	u64 busy;
	struct bpf_perf_event_value last[SLICE_COUNTERS], reading;
};

const volatile struct slice_config slice_config SEC(".rodata.slices");

MAP(slice_by_cpu, PERCPU_ARRAY, u32, struct oncpu_slice, 1);
MAP(counters, PERF_EVENT_ARRAY, u32, u32, COUNTERS_MAX); /* the loader gives each CPU that many */

/* Where to add a slice of this task: an array of SLICE_COUNTERS, or NULL. */
static __always_inline struct counted *slice_counts(struct task_struct *task);

static __always_inline struct counted read_gain(struct oncpu_slice *slice, u32 index, u64 length)
{
	struct bpf_perf_event_value *now = &slice->reading, *last = &slice->last[index];
	u32 slot = bpf_get_smp_processor_id() * COUNTERS_MAX + index;
	struct counted gain = { .wanted_ns = length };

	if (slice_config.untimed) {
		*now = (struct bpf_perf_event_value){ bpf_perf_event_read(&counters, slot),
						      last->enabled + length,
						      last->running + length };
		if ((s64)now->counter < 0)
			return gain;
	} else if (bpf_perf_event_read_value(&counters, slot, now, sizeof(*now))) {
		return gain;
	}
	/* After its CPU has been offline, a counter stands still until it is replaced. */
	if (now->enabled > last->enabled && now->counter >= last->counter)
		gain = (struct counted){ now->counter - last->counter, now->enabled - last->enabled,
					 now->running - last->running };
	*last = *now;
	return gain;
}

/* Gives `task` what has been counted so far, and goes on for `next`. */
static __always_inline void account_slice(struct oncpu_slice *slice, struct task_struct *task,
					  struct task_struct *next, bool switched, bool renamed)
{
	bool ends = !task_is_idle(task) && scope_has_task(task);
	bool begins = renamed ? window.open : !task_is_idle(next) && scope_has_task(next);
	struct counted *counts = NULL;
	u64 now, length;

	/* The kernel skipped a switch, so some of this is another task's. */
	if (slice->task == (u64)task)
		counts = ends && slice->since ? slice_counts(task) : NULL;
	else if (slice->task && (ends || (slice->since && window.open)))
		lose(LOSS_UNMATCHED);
	slice->task = (u64)next;
	if (!counts && !begins) {
		slice->since = 0;
		return;
	}
	now = bpf_ktime_get_ns();
	length = now - slice->since;
#pragma unroll
	for (u32 i = 0; i < SLICE_COUNTERS; i++) {
		struct counted gain = { slice_config.sources[i] == COUNTER_CLOCK ? length
										 : switched,
					length, length };

		if (slice_config.sources[i] == COUNTER_ABSENT)
			continue;
		if (slice_config.sources[i] == COUNTER_PERF)
			gain = read_gain(slice, i, length);
		if (counts) {
			__sync_fetch_and_add(&counts[i].count, gain.count);
			__sync_fetch_and_add(&counts[i].wanted_ns, gain.wanted_ns);
			__sync_fetch_and_add(&counts[i].counted_ns, gain.counted_ns);
		}
	}
	slice->since = begins ? now : 0;
}

static __always_inline int next_slice(struct task_struct *task, struct task_struct *next,
				      bool switched, bool renamed)
{
	u32 zero = 0;
	struct oncpu_slice *slice = bpf_map_lookup_elem(&slice_by_cpu, &zero);

	/* One of these programs can interrupt another. */
	if (!slice || slice->busy)
		return 0;
	*(volatile u64 *)&slice->busy = true;
	account_slice(slice, task, next, switched, renamed);
	*(volatile u64 *)&slice->busy = false;
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	return next_slice(prev, next, true, false);
}

/* The name has yet to change. An exec passes here too, just where perf stat starts to count. */
SEC("tp_btf/task_rename")
int BPF_PROG(renamed, struct task_struct *task)
{
	return task == current_task() ? next_slice(task, task, false, true) : 0;
}

/* By its last switch a task may have lost its ids, and its parent may have ended the trace. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	return next_slice(task, task, false, false);
}

/* The loader runs this on each CPU, when the window opens and before each report. */
SEC("raw_tp")
int visit_cpu(void *ctx)
{
	struct task_struct *task = current_task();

	return next_slice(task, task, false, false);
}
