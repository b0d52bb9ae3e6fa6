/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Time in interrupt handlers. Define IRQ_KEY and IRQ_SLOTS first, and
 * attach exits before entries.
 */
#pragma once

#include "bpf/lib/hist.h"
#include "bpf/lib/shared/irq_time.h"
#include "bpf/lib/table.h"

/* What a slot holds when it is not a start time. */
#define NEVER_ENTERED 0
#define HAS_EXITED 1

CONFIG(struct irq_config);
HIST_BY_KEY(IRQ_KEY)
TABLE_BY_KEY(IRQ_KEY, struct irq_time)
MAP(irq_starts, PERCPU_ARRAY, u32, u64, IRQ_SLOTS);

/* Handlers that can nest need different slots. */
static __always_inline u64 *irq_start(u32 slot)
{
	if (config.one_cpu && bpf_get_smp_processor_id() != config.cpu)
		return NULL;
	return bpf_map_lookup_elem(&irq_starts, &slot);
}

static __always_inline int irq_enter(u32 slot)
{
	u64 *start = irq_start(slot);

	if (!start)
		return 0;
	if (*start > HAS_EXITED && window.open)
		lose(LOSS_UNMATCHED);
	*start = bpf_ktime_get_ns();
	return 0;
}

/* Returns whether there is a time to record. */
static __always_inline bool irq_exit(u32 slot, u64 *elapsed)
{
	u64 *start = irq_start(slot), since;

	if (!start || *start == NEVER_ENTERED)
		return false;
	since = *start;
	*start = HAS_EXITED;
	if (!window.open)
		return false;
	if (since == HAS_EXITED) {
		lose(LOSS_UNMATCHED);
		return false;
	}
	*elapsed = bpf_ktime_get_ns() - since;
	return true;
}

/* A table is always kept by CPU, so that CPUs share no cache line. The loader adds them up. */
static __always_inline void irq_record(IRQ_KEY *key, u64 elapsed)
{
	struct irq_time *time;

	if (config.per_cpu || !config.histograms)
		((struct irq_key *)key)->cpu = bpf_get_smp_processor_id();
	if (config.histograms) {
		hist_add_keyed(key, elapsed);
		return;
	}
	time = table_entry(key);
	if (!time)
		return;
	add_to(&time->count, 1);
	add_to(&time->total, elapsed);
	if (elapsed > time->max)
		time->max = elapsed;
}
