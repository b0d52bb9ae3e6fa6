// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/biotop.h"
#include "bpf/lib/request.h"
#include "bpf/lib/table.h"

TABLE_BY_KEY(struct biotop_key, struct io_traffic)

static __always_inline void io_completed(const struct flight *flight, u64 now, u32 role)
{
	struct gendisk *disk = (void *)flight->disk;
	struct io_traffic *traffic;
	struct biotop_key key = {
		.cgroup = flight->owner.cgroup,
		.pid = flight->owner.task.pid,
		.status = flight->status,
		.op = flight->flags & REQ_OP_MASK,
		.writeback = flight->owner.written_back,
	};

	read_disk_name(key.disk, flight->disk);
	__builtin_memcpy(key.comm, flight->owner.task.comm, COMM_SIZE);
	traffic = table_entry(&key);
	if (!traffic)
		return;
	if (!traffic->count) {
		traffic->major = BPF_CORE_READ(disk, major);
		traffic->minor = BPF_CORE_READ(disk, first_minor);
	}
	add_to(&traffic->count, 1);
	add_to(&traffic->bytes, flight->bytes);
	add_to(&traffic->total_ns, now - flight->since);
	if (flight->submitted)
		add_to(&traffic->queue_ns, flight->since - flight->submitted);
}
