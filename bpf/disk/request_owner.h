/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whose a bio is. Writeback is submitted by a kernel worker, so dirty pages are followed too. */
#pragma once

#include "bpf/disk/block.h"
#include "bpf/lib/folio.h"
#include "bpf/lib/scope.h"
#include "bpf/abi/request.h"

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
MAP(dirtiers, LRU_HASH, struct chunk, struct dirtier, DIRTIERS_MAX);
MAP(ownerless, HASH, u64, u64, TROUBLES_MAX); /* how many bios, by cgroup */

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
	typed_task_comm(task, dirtier.comm);
	dirtier.cgroup = task_cgroup_id(task, &requests.hierarchy);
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

static __always_inline u32 hierarchy_of(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, root, hierarchy_id);
}

/* For a bio of which no task is known, but only the cgroup that it is charged to. */
static __always_inline bool own_by_cgroup(struct io_owner *owner, struct cgroup *cgroup)
{
	if (cgroup && hierarchy_of(cgroup) == requests.hierarchy.id)
		owner->cgroup = cgroup_id(cgroup);
	return scope_has_cgroup(cgroup);
}

/*
 * The cgroup for which a kernel worker submits this bio, or NULL. An I/O limit, dm-crypt and md
 * hold bios back like that, and no tracepoint fires before the limit.
 */
static __always_inline struct cgroup *deferred_for(struct bio *bio, struct task_struct *task)
{
	struct cgroup *cgroup;

	if (!requests.follows_owners ||
	    (KREAD(task, flags) & (PF_KTHREAD | PF_KSWAPD)) != PF_KTHREAD)
		return NULL;
	cgroup = bio_cgroup(bio);
	return BPF_CORE_READ(cgroup, self.parent) ? cgroup : NULL;
}

/* Call this for a bio that find_owner() has left out: it may have been the scope's all the same. */
static __always_inline void count_if_ownerless(const struct io_owner *owner, struct bio *bio)
{
	u64 cgroup = owner->cgroup, zero = 0, *count;

	if (!window.open || owner->written_back || !deferred_for(bio, current_task()))
		return;
	count = map_entry(&ownerless, &cgroup, &zero);
	if (count)
		__sync_fetch_and_add(count, 1);
}

/* Call this where the bio is submitted, with a zeroed owner. False if it is out of scope. */
static __always_inline bool find_owner(struct io_owner *owner, struct bio *bio)
{
	struct page *folio = requests.follows_owners ? folio_under_writeback(bio) : NULL;
	struct inode *inode = folio ? folio_inode(folio) : NULL;
	struct task_struct *task = current_task();
	struct cgroup *cgroup;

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
		/* The pages were dirty before the trace. Only v2 charges them to a cgroup. */
		if (is_kernel_thread(task)) {
			cgroup = bio_cgroup(bio);
			return own_by_cgroup(owner, hierarchy_of(cgroup) ? NULL : cgroup);
		}
	}
	cgroup = deferred_for(bio, task);
	if (cgroup && own_by_cgroup(owner, cgroup))
		return true;
	if (!scope_has_task(task))
		return false;
	if (requests.names_owners) {
		owner->task.pid = task_pid(task);
		owner->task.tid = task_tid(task);
		typed_task_comm(task, owner->task.comm);
		if (!requests.without_cgroups)
			owner->cgroup = task_cgroup_id(task, &requests.hierarchy);
	}
	return true;
}
