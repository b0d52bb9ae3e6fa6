// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define IO_UNTIMED

#include "bpf/biopattern.h"
#include "bpf/lib/request.h"
#include "bpf/lib/table.h"

TABLE_BY_KEY(struct biopattern_key, struct io_pattern)

static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role)
{
	struct biopattern_key key = {};
	struct io_pattern *pattern;

	if (!flight->bytes)
		return;
	read_disk_name(key.disk, flight->disk);
	pattern = table_entry(&key);
	if (!pattern)
		return;
	add_to(&pattern->count, 1);
	add_to(&pattern->sequential, flight->sequential);
	add_to(&pattern->bytes, flight->bytes);
}
