// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_UNTIMED

#include "bpf/abi/biopattern.h"
#include "bpf/disk/request.h"
#include "bpf/lib/table.h"

TABLE_BY_KEY(struct biopattern_key, struct io_pattern)

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	struct biopattern_key key = {};
	struct io_pattern *pattern;

	if (!inflight->bytes)
		return;
	read_disk_name(key.disk, inflight->disk);
	pattern = table_entry(&key);
	if (!pattern)
		return;
	add_to(&pattern->count, 1);
	add_to(&pattern->sequential, inflight->sequential);
	add_to(&pattern->bytes, inflight->bytes);
	if (inflight->retries)
		add_to(&pattern->retries, inflight->retries);
}
