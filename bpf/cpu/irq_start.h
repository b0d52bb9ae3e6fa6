/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Times each run of an interrupt handler. Define IRQ_SLOTS first, and attach exits before entries.
 */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/abi/irq_time.h"

/* What a slot holds when it is not a start time. */
#define NEVER_ENTERED 0
#define HAS_EXITED 1

CONFIG(struct irq_config);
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
