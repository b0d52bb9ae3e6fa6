/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whose a bio is. Writeback is submitted by a kernel worker, so dirty pages are followed too. */
#pragma once

#include "bpf/lib/block.h"
#include "bpf/lib/folio.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/shared/request.h"

/* Each MiB of a file belongs to the task that dirtied a page of it last. */
#define CHUNK_PAGES_SHIFT (20 - PAGE_SHIFT)

struct chunk {
	u64 inode, number;
};

struct dirtier {
	u32 pid, tid;
	char comm[COMM_SIZE];
	u64 cgroup;
};

const volatile struct request_config requests SEC(".rodata.requests");
MAP(dirtiers, LRU_HASH, struct chunk, struct dirtier, 65536);

static __always_inline struct chunk chunk_of(struct page *folio, struct inode *inode)
{
	return (struct chunk){ (u64)inode, folio_index(folio) >> CHUNK_PAGES_SHIFT };
}

static __always_inline bool is_kernel_thread(struct task_struct *task)
{
	return KREAD(task, flags) & PF_KTHREAD;
}

static __always_inline int note_dirtier(struct page *folio)
{
	struct chunk chunk = chunk_of(folio, folio_inode(folio));
	struct dirtier *known = bpf_map_lookup_elem(&dirtiers, &chunk), dirtier = {};
	struct task_struct *task = current_task();

	/* A writeback worker dirties a page again when it has to put it off. */
	if (KREAD(task, flags) & PF_WQ_WORKER || (known && known->tid == task_tid(task)))
		return 0;
	if (!scope_has_task(task)) {
		if (known)
			bpf_map_delete_elem(&dirtiers, &chunk);
		return 0;
	}

	dirtier.pid = task_pid(task);
	dirtier.tid = task_tid(task);
	task_comm(task, dirtier.comm);
	dirtier.cgroup = cgroup_id(task_cgroup(task, &requests.hierarchy));
	map_store(&dirtiers, &chunk, &dirtier);
	return 0;
}

SEC("?tp_btf/writeback_dirty_folio")
int dirtied_folio(u64 *ctx)
{
	return note_dirtier((struct page *)address_of((void *)ctx[0]));
}

SEC("?tp_btf/writeback_dirty_page")
int dirtied_page(u64 *ctx)
{
	return note_dirtier((struct page *)address_of((void *)ctx[0]));
}

/* The bio's first folio, if it is being written back. */
static __always_inline struct page *folio_under_writeback(struct bio *bio)
{
	struct bio_vec *vector;
	struct page *folio;

	if ((KREAD(bio, bi_opf) & REQ_OP_MASK) != requests.write_op || !KREAD(bio, bi_iter.bi_size))
		return NULL;
	vector = (void *)BPF_CORE_READ(bio, bi_io_vec) +
		 (u64)KREAD(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
	folio = page_folio(BPF_CORE_READ(vector, bv_page));
	return page_flags(folio) & PAGE_FLAG(PG_writeback) ? folio : NULL;
}

/* Pages that were dirty before the trace have no known task, but v2 charges them to a cgroup. */
static __always_inline bool own_by_cgroup(struct io_owner *owner, struct bio *bio)
{
	struct bio___group *charged = (void *)bio;
	struct cgroup *cgroup = NULL;

	if (bpf_core_field_exists(charged->bi_blkg) &&
	    requests.hierarchy.controller == HIERARCHY_V2)
		cgroup = BPF_CORE_READ(charged, bi_blkg, blkcg, css.cgroup);
	if (cgroup && !BPF_CORE_READ(cgroup, root, hierarchy_id))
		owner->cgroup = cgroup_id(cgroup);
	return scope_has_v2_cgroup(cgroup);
}

/* Call this where the bio is submitted, with a zeroed owner. False if it is out of scope. */
static __always_inline bool find_owner(struct io_owner *owner, struct bio *bio)
{
	struct page *folio = requests.follows_owners ? folio_under_writeback(bio) : NULL;
	struct inode *inode = folio ? folio_inode(folio) : NULL;
	struct task_struct *task = current_task();

	if (inode) {
		struct chunk chunk = chunk_of(folio, inode);
		const struct dirtier *dirtier = bpf_map_lookup_elem(&dirtiers, &chunk);

		owner->written_back = (u64)inode;
		if (dirtier) {
			owner->task.pid = dirtier->pid;
			owner->task.tid = dirtier->tid;
			__builtin_memcpy(owner->task.comm, dirtier->comm, COMM_SIZE);
			owner->cgroup = dirtier->cgroup;
			return window.open;
		}
		if (is_kernel_thread(task))
			return own_by_cgroup(owner, bio);
	}
	if (!scope_has_task(task))
		return false;
	if (requests.names_owners) {
		owner->task.pid = task_pid(task);
		owner->task.tid = task_tid(task);
		task_comm(task, owner->task.comm);
		owner->cgroup = cgroup_id(task_cgroup(task, &requests.hierarchy));
	}
	return true;
}
