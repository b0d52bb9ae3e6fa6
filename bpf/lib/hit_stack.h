/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stacks at a hit. */
#pragma once

#include "bpf/lib/claim.h"
#include "bpf/lib/stack.h"

/* Announces the file that the loader has mapped at this address, to be read in advance. */
SEC("raw_tp")
int announce_own_mapping(u64 *ctx)
{
	struct capture *capture = capture_at(ITERATOR_SLOT);

	if (!capture || !stacks.user)
		return false;
	capture_begin(capture, bpf_get_current_task());
	return vma_at(capture, ITERATOR_SLOT, ctx[0]) && !describe_vma(ITERATOR_SLOT);
}

/* Sets the owner's stacks. False if they were lost, which is counted. */
static __always_inline bool hit_take_stacks(struct stack_owner *owner, void *ctx,
					    struct task_struct *task)
{
	u32 role;
	bool taken;

	if (!stacks.user && !stacks.kernel)
		return true;
	role = claim_role();
	if (role >= CLAIM_ROLES)
		return false;
	taken = stack_take(owner, capture_slot(role), ctx, task);
	claim_release(role);
	return taken;
}
