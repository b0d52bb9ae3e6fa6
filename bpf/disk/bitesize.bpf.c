// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_UNTIMED

#include "bpf/abi/bitesize.h"
#include "bpf/lib/hist.h"
#include "bpf/disk/request.h"

HIST_BY_KEY(struct bitesize_key)

/* The size is that at issue: by now the kernel has counted it down. */
static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	struct bitesize_key key = { .writeback = !!inflight->owner.written_back };

	__builtin_memcpy(key.comm, inflight->owner.task.comm, COMM_SIZE);
	if (inflight->bytes)
		hist_add_keyed(&key, inflight->bytes);
}
