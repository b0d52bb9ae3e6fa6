/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sums of the time in interrupt handlers. Define IRQ_KEY and IRQ_SLOTS first. */
#pragma once

#include "bpf/lib/hist.h"
#include "bpf/cpu/irq_start.h"
#include "bpf/lib/table.h"

HIST_BY_KEY(IRQ_KEY)
TABLE_BY_KEY(IRQ_KEY, struct irq_time)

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
