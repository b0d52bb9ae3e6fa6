/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which interrupt this CPU is serving, so that its work is not blamed on the task it cut into. */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/lib/shared/stack.h"

struct interrupts {
	u64 device; /* its struct irqaction */
	u64 timer, other_cpu;
	u64 softirq; /* its number plus one */
};

MAP(interrupts, PERCPU_ARRAY, u32, struct interrupts, 1);

static __always_inline struct interrupts *interrupts_here(void)
{
	u32 zero = 0;

	return bpf_map_lookup_elem(&interrupts, &zero);
}

/* Exits attach first, so that no entry is left standing. Hooks that a kernel lacks are left out. */
#define TRACK(tracepoint, entry, exit, field, value)         \
	SEC("?tp_btf/" #tracepoint "_" #exit)                \
	int interrupt_##tracepoint##_out(u64 *ctx)           \
	{                                                    \
		struct interrupts *here = interrupts_here(); \
                                                             \
		if (here)                                    \
			here->field = 0;                     \
		return 0;                                    \
	}                                                    \
	SEC("?tp_btf/" #tracepoint "_" #entry)               \
	int interrupt_##tracepoint##_in(u64 *ctx)            \
	{                                                    \
		struct interrupts *here = interrupts_here(); \
                                                             \
		if (here)                                    \
			here->field = (value);               \
		return 0;                                    \
	}

TRACK(irq_handler, entry, exit, device, ctx[1])
TRACK(softirq, entry, exit, softirq, (u32)ctx[0] + 1)
TRACK(hrtimer_expire, entry, exit, timer, true)
#define TRACK_IPI(tracepoint) TRACK(tracepoint, entry, exit, other_cpu, true)
IPI_TRACEPOINTS(TRACK_IPI)

static __always_inline bool serving_interrupt(void)
{
	const struct interrupts *here = interrupts_here();

	return here && (here->device | here->timer | here->other_cpu | here->softirq);
}

/* Names the innermost interrupt as the owner, or returns BY_TASK. */
static __always_inline enum interrupt_kind name_interrupt(struct stack_owner *owner)
{
	const struct interrupts *here = interrupts_here();
	struct irqaction *action;

	*owner = (struct stack_owner){};
	if (!here)
		return BY_TASK;
	if (here->timer)
		return BY_TIMER;
	if (here->other_cpu)
		return BY_OTHER_CPU;
	action = (void *)here->device;
	if (action) {
		bpf_probe_read_kernel_str(owner->comm, sizeof(owner->comm),
					  BPF_CORE_READ(action, name));
		return BY_DEVICE;
	}
	if (!here->softirq)
		return BY_TASK;
	owner->tid = here->softirq - 1;
	return BY_SOFTIRQ;
}
