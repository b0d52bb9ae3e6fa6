// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/fs/file_timer.h"
#include "bpf/lib/hist.h"

HIST_BY_KEY(struct file_op_key)

static __always_inline void file_op_timed(const struct timed_op *timed, const struct syscall *call,
					  const struct async_request *request, u32 cpu_slot)
{
	hist_add_keyed(&timed->key, timed->latency);
}
