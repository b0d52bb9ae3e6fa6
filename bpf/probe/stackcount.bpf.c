// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funccount.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/scope.h"

CONFIG(struct funccount_config);

static __always_inline void count_stack(u32 slot, void *ctx, struct task_struct *task,
					bool user_mode)
{
	struct stack_key *key = stack_key(slot);

	if (!key)
		return;
	stack_name_owner(&key->task, task);
	if (!config.by_thread)
		key->task.tid = 0;
	key->activity = TASK_AT_PROBE;
	if (stack_take_in_mode(&key->task, slot, ctx, task, user_mode))
		stack_add(slot, 1);
}

SEC("template")
int on_entry(void *ctx)
{
	struct task_struct *task = current_task();
	struct hit hit;
	u32 cpu_slot;

	if (!scope_has_task(task))
		return hit_done();
	hit_read(&hit, ctx);
	if (!hit_starts_call(&hit) ||
	    (config.cpu != ANY_CPU && config.cpu != bpf_get_smp_processor_id()))
		return hit_done();
	cpu_slot = scratch_acquire();
	if (cpu_slot < ACQUIRABLE_SLOTS) {
		count_stack(capture_slot(cpu_slot), ctx, task, hit.form >= FORM_USER_REGISTERS);
		scratch_release(cpu_slot);
	}
	return hit_done();
}
