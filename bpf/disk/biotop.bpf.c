// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biotop.h"
#include "bpf/disk/request.h"
#include "bpf/lib/table.h"

TABLE_BY_KEY(struct biotop_key, struct io_traffic)

static __always_inline void io_completed(const struct inflight_request *inflight, u64 now,
					 u32 cpu_slot)
{
	struct gendisk *disk = (void *)inflight->disk;
	struct io_traffic *traffic;
	struct biotop_key key = {
		.cgroup = inflight->owner.cgroup,
		.pid = inflight->owner.task.pid,
		.status = inflight->status,
		.op = inflight->flags & REQ_OP_MASK,
		.writeback = inflight->owner.written_back,
	};

	read_disk_name(key.disk, inflight->disk);
	__builtin_memcpy(key.comm, inflight->owner.task.comm, COMM_SIZE);
	traffic = table_entry(&key);
	if (!traffic)
		return;
	if (!traffic->count) {
		traffic->major = BPF_CORE_READ(disk, major);
		traffic->minor = BPF_CORE_READ(disk, first_minor);
	}
	add_to(&traffic->count, 1);
	add_to(&traffic->bytes, inflight->bytes);
	add_to(&traffic->total_ns, now - inflight->since);
	if (inflight->retries)
		add_to(&traffic->retries, inflight->retries);
	if (inflight->submitted)
		add_to(&traffic->queue_ns, inflight->since - inflight->submitted);
}
