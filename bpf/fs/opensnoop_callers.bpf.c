// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * opensnoop -c. It is an object of its own, so that other runs do not
 * pay for the unwinder's maps.
 */
#define CAPTURE_SLOTS 2
#include "bpf/fs/parked_event.h"
#include "bpf/lib/stack.h"

static __always_inline bool add_callers(void *ctx, u32 cpu_slot, struct task_struct *task)
{
	struct event_buffer *buffer = event_buffer_at(event_buffer_slot(cpu_slot));
	struct stack_owner owner = {};

	if (!buffer || !stack_take(&owner, capture_slot(cpu_slot), ctx, task))
		return false;
	bpf_probe_read_kernel(event_buffer_end(buffer), sizeof(owner), &owner);
	buffer->size += sizeof(owner);
	return true;
}

#define WITH_CALLERS
#include "bpf/fs/opensnoop.bpf.c" /* NOLINT(bugprone-suspicious-include) */
