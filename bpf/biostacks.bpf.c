// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_STACKS
#define CAPTURE_ROLES 3

#include "bpf/biostacks.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/request.h"
#include "bpf/lib/stack.h"

HIST_BY_KEY(struct biostacks_key)

static __always_inline bool io_take_stack(void *ctx, struct io_owner *owner, u32 role)
{
	return stack_take(&owner->task, capture_slot(role), ctx, current_task());
}

static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role)
{
	struct biostacks_key key = { flight->owner.task,
				     .writeback = !!flight->owner.written_back };

	key.owner.tid = 0;
	read_disk_name(key.disk, flight->disk);
	hist_add_keyed(&key, now - (flight->submitted ?: flight->since));
}
