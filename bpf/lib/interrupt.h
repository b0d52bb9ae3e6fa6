/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Which interrupt this CPU is serving, so that its work is not blamed on the task that it
 * interrupted.
 */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/abi/stack.h"

/*
 * It holds only for the task that it began on: with PREEMPT_RT, softirqs and most timers can be
 * preempted. That also keeps an exit that the kernel skipped from misleading about other tasks.
 */
struct interrupt {
	u64 task; /* 0 once it is over */
	u64 which;
};

struct interrupts {
	struct interrupt device;  /* by its struct irqaction */
	struct interrupt softirq; /* by its number */
	struct interrupt timer, other_cpu;
};

MAP(interrupts, PERCPU_ARRAY, u32, struct interrupts, 1);

static __always_inline struct interrupts *interrupts_here(void)
{
	u32 zero = 0;

	return bpf_map_lookup_elem(&interrupts, &zero);
}

/*
 * Exits attach first, so that no entry is left standing. Tracepoints that a kernel lacks are left
 * out.
 */
#define TRACK(tracepoint, entry, exit, field, value)                                       \
	SEC("?tp_btf/" #tracepoint "_" #exit)                                              \
	int interrupt_##tracepoint##_out(u64 *ctx)                                         \
	{                                                                                  \
		struct interrupts *here = interrupts_here();                               \
                                                                                           \
		if (here)                                                                  \
			here->field.task = 0;                                              \
		return 0;                                                                  \
	}                                                                                  \
	SEC("?tp_btf/" #tracepoint "_" #entry)                                             \
	int interrupt_##tracepoint##_in(u64 *ctx)                                          \
	{                                                                                  \
		struct interrupts *here = interrupts_here();                               \
                                                                                           \
		if (here)                                                                  \
			here->field = (struct interrupt){ bpf_get_current_task(), value }; \
		return 0;                                                                  \
	}

TRACK(irq_handler, entry, exit, device, ctx[1])
TRACK(softirq, entry, exit, softirq, (u32)ctx[0])
TRACK(hrtimer_expire, entry, exit, timer, 0)
#define TRACK_IPI(tracepoint) TRACK(tracepoint, entry, exit, other_cpu, 0)
IPI_TRACEPOINTS(TRACK_IPI)

static __always_inline bool serving_interrupt(void)
{
	const struct interrupts *here = interrupts_here();
	u64 task = bpf_get_current_task();

	return here && (here->device.task == task || here->timer.task == task ||
			here->other_cpu.task == task || here->softirq.task == task);
}

/* Names the innermost interrupt as the owner, or returns BY_TASK. */
static __always_inline enum interrupt_kind name_interrupt(struct stack_owner *owner)
{
	const struct interrupts *here = interrupts_here();
	u64 task = bpf_get_current_task();

	*owner = (struct stack_owner){};
	if (!here)
		return BY_TASK;
	if (here->timer.task == task)
		return BY_TIMER;
	if (here->other_cpu.task == task)
		return BY_OTHER_CPU;
	if (here->device.task == task) {
		struct irqaction *action = (void *)here->device.which;

		bpf_probe_read_kernel_str(owner->comm, sizeof(owner->comm),
					  BPF_CORE_READ(action, name));
		return BY_DEVICE;
	}
	if (here->softirq.task != task)
		return BY_TASK;
	owner->tid = here->softirq.which;
	return BY_SOFTIRQ;
}
