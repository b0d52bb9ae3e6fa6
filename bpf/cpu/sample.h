/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Counts the samples that a perf event's program never saw. The kernel skips it during a BPF map
 * call or another such program, and stops an event that passes perf_event_max_sample_rate until
 * the next tick. It counts neither, but the next sample shows the gap.
 */
#pragma once

#include "bpf/abi/sample.h"
#include "bpf/lib/task.h"

#define MAX_INTERRUPTS (~0ULL)

const volatile struct sampler_config sampler SEC(".rodata.sampler");

MAP(last_sample, PERCPU_ARRAY, u32, struct last_sample, 1);

/* It follows the registers, in struct bpf_perf_event_data. */
static __always_inline u64 sample_period(const struct saved_regs *ctx)
{
	return *(const u64 *)(ctx + 1);
}

/*
 * A timer is set for the first multiple of its period after its last run, which is a moment after
 * ours. So one that was merely late, as when a hypervisor had the CPU, shows no gap.
 */
static __always_inline u64 missed_by_clock(struct last_sample *last, struct perf_event *event,
					   u64 period)
{
	s64 gap = BPF_CORE_READ(event, hw.hrtimer._softexpires) - (s64)(last->at + period / 8);

	last->at = bpf_ktime_get_ns();
	return gap > 0 ? (u64)gap / period : 0;
}

static __always_inline u64 missed_by_count(struct last_sample *last, struct saved_regs *ctx,
					   u64 period)
{
	struct bpf_perf_event_value now = {};
	u64 due;

	if (bpf_perf_prog_read_value((void *)ctx, &now, sizeof(now)))
		return 0;
	due = now.counter / period - last->at / period;
	last->at = now.counter;
	return due ? due - 1 : 0;
}

/*
 * The kernel does not say whose a skipped sample was, but one task may have had the CPU
 * throughout.
 */
static __always_inline void count_skipped(struct last_sample *last, u64 skipped, bool wanted,
					  bool has_switched)
{
	if (load_config.scope.narrowed && has_switched)
		last->doubtful += wanted || last->wanted ? skipped : 0;
	else if (load_config.scope.narrowed ? wanted : window.open)
		lose_many(LOSS_RECURSION, skipped);
}

/* The program's last step. A sample is `wanted` if it is in the scope. */
static __always_inline void sample_count_missed(struct saved_regs *ctx, bool wanted)
{
	struct last_sample *last = bpf_map_lookup_elem(&last_sample, &(u32){ 0 });
	struct bpf_perf_event_data_kern *data = (void *)address_of(ctx);
	struct perf_event *event = BPF_CORE_READ(data, event);
	struct task_struct *task = current_task();
	u64 period = sample_period(ctx), id = BPF_CORE_READ(event, id), missed;
	u64 switches = KREAD(task, nvcsw) + KREAD(task, nivcsw);
	u32 tid = KREAD(task, pid);

	if (!last || !period)
		return;
	if (sampler.spacing == SPACED_BY_CLOCK)
		missed = missed_by_clock(last, event, period);
	else if (sampler.spacing == SPACED_BY_COUNT)
		missed = missed_by_count(last, ctx, period);
	else
		missed = last->throttled;
	if (missed && last->event == id) {
		if (!last->throttled)
			count_skipped(last, missed, wanted,
				      tid != last->tid || switches != last->switches);
		else if (last->wanted)
			lose_many(LOSS_THROTTLED, missed);
	}
	last->event = id;
	last->switches = switches;
	last->tid = tid;
	last->wanted = wanted;
	last->throttled = BPF_CORE_READ(event, hw.interrupts) == MAX_INTERRUPTS;
	last->taken += wanted;
}
