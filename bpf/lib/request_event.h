/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Sends a completed I/O as a struct io_event. */
#pragma once

#define DRAFT_ROLES 2

#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/request.h"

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

static __always_inline void draft_io_event(const struct flight *flight, u64 now, u32 slot)
{
	struct io_event *event = draft_begin(slot, struct io_event);
	/* Its pages are still under writeback, which keeps it alive. */
	struct inode *inode = (void *)flight->owner.written_back;
	u64 dentry = inode ? inode_dentry(inode) : 0;

	if (!event)
		return;
	event->header.time = now;
	event->header.pid = flight->owner.task.pid;
	event->header.tid = flight->owner.task.tid;
	__builtin_memcpy(event->header.comm, flight->owner.task.comm, COMM_SIZE);
	read_disk_name(event->disk, flight->disk);
	event->latency = now - flight->since;
	event->queued = flight->submitted ? flight->since - flight->submitted : ~0ULL;
	event->sector = flight->sector;
	event->cgroup = flight->owner.cgroup;
	event->bytes = flight->bytes;
	event->flags = flight->flags;
	event->partition = flight->partition;
	event->generation = window.generation;
	event->status = flight->status;
	event->writeback = inode;
	event->sequential = flight->sequential;
	if (dentry) {
		event->file_device = BPF_CORE_READ(inode, i_sb, s_dev);
		event->path_size = draft_add_names(slot, dentry, 0, PATH_SIZE);
	}
	draft_send(slot);
}

static __always_inline void send_io_event(const struct flight *flight, u64 now, u32 role)
{
	struct draft *draft = draft_at(draft_slot(role));

	if (!draft || draft->busy) {
		lose(LOSS_RECURSION);
		return;
	}
	draft->busy = true;
	draft_io_event(flight, now, draft_slot(role));
	draft->busy = false;
}
