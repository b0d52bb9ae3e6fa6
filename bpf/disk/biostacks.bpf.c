// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_STACKS
#define CAPTURE_SLOTS 3

#include "bpf/abi/biostacks.h"
#include "bpf/lib/hist.h"
#include "bpf/disk/request.h"
#include "bpf/lib/stack.h"

HIST_BY_KEY(struct biostacks_key)

static __always_inline bool io_take_stack(void *ctx, struct io_owner *owner, u32 cpu_slot)
{
	return stack_take(&owner->task, capture_slot(cpu_slot), ctx, current_task());
}

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	struct biostacks_key key = { inflight->owner.task,
				     .writeback = !!inflight->owner.written_back };

	key.owner.tid = 0;
	read_disk_name(key.disk, inflight->disk);
	hist_add_keyed(&key, now - (inflight->submitted ?: inflight->since));
}
