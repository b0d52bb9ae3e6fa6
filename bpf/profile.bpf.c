// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/profile.h"
#include "bpf/lib/offcpu.h"

CONFIG(struct profile_config);

/* Interrupts and the softirqs after them run on a stack of their own. */
static __always_inline bool serves_interrupt(const struct saved_regs *regs,
					     struct task_struct *task)
{
	return regs->sp - (u64)BPF_CORE_READ(task, stack) >= kernel_stack_size(task);
}

/* It follows the registers, in struct bpf_perf_event_data. */
static __always_inline u64 sample_period(const struct saved_regs *ctx)
{
	return *(const u64 *)(ctx + 1);
}

SEC("perf_event")
int sample(struct saved_regs *ctx)
{
	struct task_struct *task = current_task();
	u32 slot = capture_slot(ROLE_SECOND);
	struct stack_key *key;

	if (!scope_has_task(task) ||
	    (task_is_idle(task) && !config.idle && !serves_interrupt(ctx, task)))
		return 0;
	key = stack_key(slot);
	if (!key)
		return 0;
	stack_name_owner(&key->task, task);
	if (config.wall)
		key->activity = TASK_ON_CPU;
	else
		key->task.tid = 0;
	if (stack_take(&key->task, slot, ctx, task))
		stack_add(slot, config.value ? config.value : sample_period(ctx));
	return 0;
}
