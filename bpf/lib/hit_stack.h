/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stacks at a hit. */
#pragma once

#include "bpf/lib/scratch_acquire.h"
#include "bpf/lib/stack.h"

/* Sets the owner's stacks. False if they were lost, which is counted. */
static __always_inline bool hit_take_stacks(struct stack_owner *owner, void *ctx,
					    struct task_struct *task)
{
	u32 cpu_slot;
	bool taken;

	if (!stacks.user && !stacks.kernel)
		return true;
	cpu_slot = scratch_acquire();
	if (cpu_slot >= ACQUIRABLE_SLOTS)
		return false;
	taken = stack_take(owner, capture_slot(cpu_slot), ctx, task);
	scratch_release(cpu_slot);
	return taken;
}
