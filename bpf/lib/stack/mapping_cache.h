/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Remembers mappings from one stack to the next, as finding one takes some thirty checked reads.
 *
 * Whatever changes a mapping holds the address space's lock for writing, and the kernel counts
 * those holds. So mappings are kept under a version, made of that count and of what tells the
 * address space from any other. Where the kernel has no such count, they last for one stack.
 *
 * A file can be rewritten while it is mapped, and user space can learn more of it or forget it.
 * So each stack checks those two things again, for each mapping that it enters.
 */
#pragma once

#include "bpf/lib/process.h"
#include "bpf/lib/stack/mapping.h"

static __always_inline bool mappings_have_versions(void)
{
	return load_config.typed_tasks && inodes_have_stamps() &&
	       (bpf_core_field_exists(((struct mm_struct___write_count *)0)->mm_lock_seq) ||
		bpf_core_field_exists(
			((struct mm_struct___write_seqcount *)0)->mm_lock_seq.sequence));
}

static __always_inline u32 mmap_writes(struct mm_struct *mm)
{
	struct mm_struct___write_seqcount *new = (void *)mm;
	struct mm_struct___write_count *old = (void *)mm;

	if (bpf_core_field_exists(new->mm_lock_seq.sequence))
		return new->mm_lock_seq.sequence;
	return old->mm_lock_seq;
}

/* A pid is used again, but not with the same start; an exec keeps both. */
static __always_inline u64 process_hash(struct task_struct *task)
{
	u64 hash = hash_add(0, as_process(task->group_leader)->start_time);

	return hash_add(hash_add(hash, task->tgid), as_process(task)->self_exec_id);
}

static __always_inline struct cached_space *current_space(struct capture *capture)
{
	/* Read afresh, or the verifier would check what follows once for each. */
	return &capture->cached_spaces[*(volatile u64 *)&capture->space % CACHED_SPACES];
}

/* The process's own, or else the oldest. */
static __always_inline void choose_space(struct capture *capture, u64 process)
{
#pragma unroll
	for (u64 i = 0; i < CACHED_SPACES; i++) {
		if (capture->cached_spaces[i].process == process) {
			capture->space = i;
			return;
		}
	}
	capture->space = capture->nr_spaces++;
	current_space(capture)->process = process;
}

/* For the current task, before any of its mappings is read. */
static __always_inline void mapping_cache_begin(struct capture *capture, struct task_struct *task)
{
	u64 version = ++capture->serial;
	struct cached_space *space;

	if (mappings_have_versions()) {
		u64 process = process_hash(task);

		choose_space(capture, process);
		version = hash_add(process, mmap_writes(task->mm));
	}
	space = current_space(capture);
	if (space->version != version) {
		space->version = version;
		space->nr_added = 0;
		space->changed_in = capture->serial;
	}
}

/* Keeps what describe_vma() has just found, in place of the oldest. */
static __always_inline void mapping_cache_add(struct capture *capture)
{
	struct cached_space *space = current_space(capture);
	struct cached_mapping *cached = &space->mappings[space->nr_added++ % CACHED_MAPPINGS];

	cached->mapping = capture->mapping;
	cached->info = capture->info;
	cached->inode = capture->inode;
	cached->checked_in = space->changed_in = capture->serial;
	/* It may have replaced one that this stack has been through. */
	capture->trail.is_broken = true;
}

static __always_inline bool mapping_has(const struct mapping *mapping, u64 address)
{
	return address >= mapping->start && address < mapping->end;
}

static __always_inline bool recheck_mapping(struct capture *capture, struct cached_mapping *cached)
{
	const struct file_info *info;

	if (cached->inode.id == FILE_ANONYMOUS)
		return true;
	if (cached->inode.address &&
	    inode_stamp(capture, (void *)cached->inode.address) != cached->inode.stamp)
		return false;
	info = bpf_map_lookup_elem(&shared_files, &cached->inode.id);
	if (!info || info->code.is_generated != cached->info.is_generated)
		return false;
	cached->info = info->code;
	meet_interpreter(capture, info, &cached->mapping);
	return true;
}

/* Sets `mapping` and `info`, unless the entry is out of date. */
GLOBAL int enter_cached_mapping(u32 slot, u64 index)
{
	struct capture *capture = capture_at(slot);
	struct cached_mapping *cached;
	struct cached_space *space;

	if (!capture)
		return false;
	space = current_space(capture);
	cached = &space->mappings[index % CACHED_MAPPINGS];
	if (mappings_have_versions() && cached->checked_in != capture->serial) {
		if (!recheck_mapping(capture, cached)) {
			cached->mapping.end = 0;
			space->changed_in = capture->serial;
			return false;
		}
		cached->checked_in = capture->serial;
	}
	capture->mapping = cached->mapping;
	capture->info = cached->info;
	capture->trail.mappings |= 1ULL << index % CACHED_MAPPINGS;
	return true;
}

static __always_inline bool mapping_cache_find(struct capture *capture, u32 slot, u64 address)
{
	const struct cached_space *space = current_space(capture);

#pragma unroll
	for (u64 i = 0; i < CACHED_MAPPINGS; i++)
		if (i < space->nr_added && mapping_has(&space->mappings[i].mapping, address))
			return enter_cached_mapping(slot, i);
	return false;
}
