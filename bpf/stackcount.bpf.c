// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/funccount.h"
#include "bpf/lib/hit.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/scope.h"

CONFIG(struct funccount_config);

static __always_inline void count_stack(u32 slot, void *ctx, struct task_struct *task)
{
	struct stack_key *key = stack_key(slot);

	if (!key)
		return;
	stack_name_owner(&key->task, task);
	key->task.tid = 0;
	key->activity = TASK_AT_HOOK;
	if (stack_take(&key->task, slot, ctx, task))
		stack_add(slot, 1);
}

SEC("template")
int on_entry(void *ctx)
{
	struct task_struct *task = current_task();
	u32 role;

	if (!scope_has_task(task) ||
	    (config.cpu != ANY_CPU && config.cpu != bpf_get_smp_processor_id()))
		return hit_done();
	role = claim_role();
	if (role < CLAIM_ROLES) {
		count_stack(capture_slot(role), ctx, task);
		claim_release(role);
	}
	return hit_done();
}
