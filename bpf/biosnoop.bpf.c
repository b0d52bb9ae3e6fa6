// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/biosnoop.h"
#include "bpf/lib/request_event.h"

CONFIG(struct biosnoop_config);

static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role)
{
	if (now - flight->since >= config.min_ns)
		send_io_event(flight, now, role);
}
