// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/profile.h"
#include "bpf/cpu/offcpu.h"
#include "bpf/cpu/sample.h"

CONFIG(struct profile_config);

/* Interrupts and the softirqs after them run on a stack of their own. */
static __always_inline bool serves_interrupt(const struct saved_regs *regs,
					     struct task_struct *task)
{
	return regs->sp - (u64)BPF_CORE_READ(task, stack) >= kernel_stack_size(task);
}

static __always_inline void add_sample(struct saved_regs *ctx, struct task_struct *task)
{
	u32 slot = capture_slot(config.wall ? SLOT_SECOND : SLOT_FIRST);
	struct stack_key *key = stack_key(slot);

	if (!key)
		return;
	stack_name_owner(&key->task, task);
	if (config.wall)
		key->activity = TASK_ON_CPU;
	else if (!config.by_thread && !stacks.timing)
		key->task.tid = 0;
	if (stack_take_in_mode(&key->task, slot, ctx, task, regs_in_user_mode(ctx)))
		stack_add(slot, config.value ? config.value : sample_period(ctx));
}

SEC("perf_event")
int sample(struct saved_regs *ctx)
{
	struct task_struct *task = current_task();

	if (!scope_has_task(task) ||
	    (task_is_idle(task) && !config.idle && !serves_interrupt(ctx, task))) {
		sample_count_missed(ctx, false);
		return 0;
	}
	add_sample(ctx, task);
	sample_count_missed(ctx, true);
	return 0;
}
