// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biosnoop.h"
#include "bpf/disk/request_event.h"

CONFIG(struct biosnoop_config);

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	if (now - inflight->since >= config.min_ns)
		send_io_event(inflight, now, cpu_slot);
}
