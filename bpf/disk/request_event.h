/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sends a completed I/O as a struct io_event. */
#pragma once

#define EVENT_BUFFER_SLOTS 2

#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"
#include "bpf/disk/request.h"

/* Any of its names; 0 for a block device's own cache, which holds a filesystem's metadata. */
static __always_inline u64 inode_dentry(struct inode *inode)
{
	struct hlist_node *alias = BPF_CORE_READ(inode, i_dentry.first);
	struct dentry___union *old = NULL;

	if (!alias || inode_type(inode) != S_IFREG)
		return 0;
	if (bpf_core_field_exists(old->d_u))
		return (u64)CONTAINER(alias, struct dentry___union, d_u.d_alias);
	return (u64)CONTAINER(alias, struct dentry___alias, d_alias);
}

static __always_inline void build_io_event(const struct inflight_request *inflight, u64 now,
					   u32 slot)
{
	struct io_event *event = event_buffer_begin(slot, struct io_event);
	/* Its pages are still under writeback, which keeps it alive. */
	struct inode *inode = (void *)inflight->owner.written_back;
	u64 dentry = inode ? inode_dentry(inode) : 0;

	if (!event)
		return;
	event->header.time = now;
	event->header.pid = inflight->owner.task.pid;
	event->header.tid = inflight->owner.task.tid;
	__builtin_memcpy(event->header.comm, inflight->owner.task.comm, COMM_SIZE);
	read_disk_name(event->disk, inflight->disk);
	event->latency = now - inflight->since;
	event->queued = inflight->submitted ? inflight->since - inflight->submitted : ~0ULL;
	event->sector = inflight->sector;
	event->cgroup = inflight->owner.cgroup;
	event->bytes = inflight->bytes;
	event->flags = inflight->flags;
	event->partition = inflight->partition;
	event->retries = inflight->retries;
	event->generation = window.generation;
	event->status = inflight->status;
	event->writeback = inode;
	event->sequential = inflight->sequential;
	if (dentry) {
		event->file_device = BPF_CORE_READ(inode, i_sb, s_dev);
		event->path_size = event_buffer_add_names(slot, dentry, 0, PATH_SIZE);
	}
	event_buffer_send(slot);
}

static __always_inline void send_io_event(const struct inflight_request *inflight, u64 now,
					  u32 cpu_slot)
{
	struct event_buffer *buffer = event_buffer_at(event_buffer_slot(cpu_slot));

	if (!buffer || buffer->busy) {
		lose(LOSS_RECURSION);
		return;
	}
	buffer->busy = true;
	build_io_event(inflight, now, event_buffer_slot(cpu_slot));
	buffer->busy = false;
}
