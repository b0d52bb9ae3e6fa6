// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biolatency.h"
#include "bpf/lib/hist.h"
#include "bpf/disk/request_event.h"
#include "bpf/lib/table.h"

CONFIG(struct biolatency_config);
HIST_BY_KEY(struct biolatency_key)
TOTALS(struct slowest)

/* Only a request that beats one of this CPU's slowest so far is worth sending. */
GLOBAL int joins_slowest(u64 latency)
{
	struct slowest *slowest = totals();

	if (!slowest || latency <= slowest->latencies[at_most(config.slowest - 1, SLOWEST_MAX - 1)])
		return false;
#pragma nounroll
	for (u64 i = 0; i < SLOWEST_MAX && i < config.slowest; i++) {
		u64 other = slowest->latencies[i];

		if (latency > other) {
			slowest->latencies[i] = latency;
			latency = other;
		}
	}
	return true;
}

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	u64 latency = now - (config.with_queue_time && inflight->submitted ? inflight->submitted
									   : inflight->since);
	struct biolatency_key key = { .flags = inflight->flags & config.flags_mask };

	if (config.per_disk)
		read_disk_name(key.disk, inflight->disk);
	if (config.per_partition)
		key.partition = inflight->partition;
	if (config.per_disk || config.flags_mask)
		hist_add_keyed(&key, latency);
	else
		hist_add(latency);
	if (config.slowest && joins_slowest(latency))
		send_io_event(inflight, now, cpu_slot);
}
