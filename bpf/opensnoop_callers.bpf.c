// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * opensnoop -c. It is an object of its own, so that other runs do not
 * pay for the unwinder's maps.
 */
#define CAPTURE_ROLES 1
#include "bpf/lib/draft.h"
#include "bpf/lib/stack.h"

static __always_inline bool add_callers(void *ctx, u32 slot, struct task_struct *task)
{
	struct draft *draft = draft_at(slot);
	struct stack_owner owner = {};

	if (!draft || !stack_take(&owner, capture_slot(ROLE_FIRST), ctx, task))
		return false;
	bpf_probe_read_kernel(draft_end(draft), sizeof(owner), &owner);
	draft->size += sizeof(owner);
	return true;
}

#define WITH_CALLERS
#include "bpf/opensnoop.bpf.c" /* NOLINT(bugprone-suspicious-include) */
