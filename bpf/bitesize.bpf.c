// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_UNTIMED

#include "bpf/bitesize.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/request.h"

HIST_BY_KEY(struct bitesize_key)

/* The size is that at issue: by now the kernel has counted it down. */
static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role)
{
	struct bitesize_key key = { .writeback = !!flight->owner.written_back };

	__builtin_memcpy(key.comm, flight->owner.task.comm, COMM_SIZE);
	if (flight->bytes)
		hist_add_keyed(&key, flight->bytes);
}
