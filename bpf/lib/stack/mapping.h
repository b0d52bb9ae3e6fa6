/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From a VMA to a file's id. User space hears of each file once, with all it needs to open it. */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/lib/stack/vma.h"

#define PATH_STEPS_MAX 128
#define MNT_NS_INTERNAL (-22L)

static const struct file_info file_unknown;

/* On overlayfs a mapping holds the layer's file, whose own path is in no namespace. */
static __always_inline const struct path *visible_path(struct file *file)
{
	struct backing_file___user *backing = (void *)file;
	struct mount *mount = mount_of(&file->f_path);

	if (bpf_core_field_exists(backing->user_path) &&
	    (long)BPF_CORE_READ(mount, mnt_ns) == MNT_NS_INTERNAL &&
	    BPF_CORE_READ(file, f_path.dentry, d_parent) != BPF_CORE_READ(file, f_path.dentry))
		return &backing->user_path;
	return &file->f_path;
}

GLOBAL int mapped_path_step(u32 slot)
{
	struct capture *capture = capture_at(slot);

	return capture &&
	       path_step(&capture->path, capture->file.path, &capture->file.path_size, PATH_SIZE);
}

DEFINE_LOOP(walk_mapped_path, mapped_path_step, PATH_STEPS_MAX)

static __always_inline void announce_file(struct capture *capture, u32 slot, struct file *file)
{
	struct file_record *record = &capture->file;
	const struct path *path = visible_path(file);
	struct task_struct *task = (void *)capture->task;
	struct mount *mount = mount_of(path);

	set_head(&record->head, SENT_FILE, slot, capture->mapping.file);
	record->start = capture->mapping.start;
	record->end = capture->mapping.end;
	record->tid = untyped_task_tid(task);
	record->mount_namespace = BPF_CORE_READ(mount, mnt_ns, ns.inum);
	record->path_size = 0;
	path_begin(&capture->path, path);
	walk_mapped_path(slot);
	/* The process may not live long, so user space should open the file at once. */
	if (!ring_try_send_now(&shared_stack_ring, record,
			       __builtin_offsetof(struct file_record, path) +
				       at_most(record->path_size, sizeof(record->path))))
		capture->failed = true;
	else /* With the map full, it is merely announced again. */
		bpf_map_update_elem(&shared_files, &record->head.id, &file_unknown, BPF_NOEXIST);
}

/* Inode numbers are used again, and files rewritten in place. */
static __always_inline u64 file_id(struct file_facts *facts, struct inode *inode)
{
	u64 hash = hash_add(BPF_CORE_READ(inode, i_sb, s_dev),
			    (u64)BPF_CORE_READ(inode, i_generation) << 32);

	facts->inode = BPF_CORE_READ(inode, i_ino);
	facts->size = BPF_CORE_READ(inode, i_size);
	facts->mtime_ns = inode_mtime(inode);
	return hash_to_id(
		hash_add(hash_add(hash_add(hash, facts->inode), facts->size), facts->mtime_ns));
}

#define INODE_OFFSET(flavour, field) bpf_core_field_offset(((struct flavour *)0)->field)
#define IS_STAMPED(flavour, field)                              \
	(bpf_core_field_exists(((struct flavour *)0)->field) && \
	 INODE_OFFSET(flavour, field) - INODE_OFFSET(inode, i_size) < STAMP_WORDS * sizeof(u64))

/* Whether the time of modification is in the words that follow the size, so one read gets both. */
static __always_inline bool inodes_have_stamps(void)
{
	return IS_STAMPED(inode___timespec, i_mtime.tv_nsec) ||
	       IS_STAMPED(inode___private, __i_mtime.tv_nsec) ||
	       (IS_STAMPED(inode___split, i_mtime_sec) && IS_STAMPED(inode___split, i_mtime_nsec));
}

/* Changes whenever the file's id does, and with its other times. */
static __always_inline u64 inode_stamp(struct capture *capture, struct inode *inode)
{
	u64 stamp = 0;

	bpf_core_read(capture->inode_words, sizeof(capture->inode_words), &inode->i_size);
#pragma unroll
	for (int i = 0; i < STAMP_WORDS; i++)
		stamp = hash_add(stamp, capture->inode_words[i]);
	return stamp;
}

/* Of a mapping that the kernel made. Its name may go on, as in [uprobes-trampoline]. */
static __always_inline u64 special_mapping_id(struct vm_area_struct *vma)
{
	struct vm_special_mapping *special = BPF_CORE_READ(vma, vm_private_data);
	u64 name = 0;

	bpf_probe_read_kernel(&name, sizeof(name), BPF_CORE_READ(special, name));
	return name == 0x7365626f7270755b /* "[uprobes" */ ? FILE_UPROBES : FILE_NONE;
}

/*
 * Loaders map code privately. A JIT that shares its own, with its workers or with a second view to
 * write through, gets a file that says nothing of it. So does a private mapping of /dev/zero.
 */
static __always_inline bool is_plain_memory(struct vm_area_struct *vma)
{
	return !BPF_CORE_READ(vma, vm_ops) || BPF_CORE_READ(vma, vm_flags) & VM_SHARED;
}

static __always_inline void meet_interpreter(struct capture *capture, const struct file_info *info,
					     const struct mapping *mapping)
{
	if (!info->runtime.id)
		return;
	capture->interpreter.info = info->runtime;
	capture->interpreter.info.address += mapping->start - mapping->offset;
}

/* Fills `mapping`, `info` and `inode` from the VMA that the last search found. */
GLOBAL int describe_vma(u32 slot)
{
	struct capture *capture = capture_at(slot);
	const struct file_info *info;
	struct vm_area_struct *vma;
	struct mapping *mapping;
	struct file *file;

	if (!capture)
		return 0;
	vma = (void *)capture->search.vma;
	file = BPF_CORE_READ(vma, vm_file);
	mapping = &capture->mapping;
	mapping->start = BPF_CORE_READ(vma, vm_start);
	mapping->end = BPF_CORE_READ(vma, vm_end);
	capture->inode.address = 0;
	if (is_plain_memory(vma)) {
		file = NULL;
		mapping->file = FILE_ANONYMOUS;
		mapping->offset = mapping->start;
	} else if (file) {
		struct inode *inode = BPF_CORE_READ(file, f_inode);

		/* First, so that a write in between makes it out of date. */
		capture->inode.stamp = inode_stamp(capture, inode);
		capture->inode.address = (u64)inode;
		mapping->file = file_id(&capture->file.facts, inode);
		mapping->offset = BPF_CORE_READ(vma, vm_pgoff) << PAGE_SHIFT;
	} else if (mapping->start == (u64)BPF_CORE_READ(vma, vm_mm, context.vdso)) {
		mapping->file = FILE_VDSO;
		mapping->offset = 0;
	} else {
		mapping->file = special_mapping_id(vma);
		mapping->offset = 0;
	}
	capture->inode.id = mapping->file;
	info = bpf_map_lookup_elem(&shared_files, &mapping->file);
	if (!info) {
		capture->info = (struct code_info){};
		if (file)
			announce_file(capture, slot, file);
		return 0;
	}
	capture->info = info->code;
	if (capture->info.is_generated) {
		mapping->file = FILE_ANONYMOUS;
		mapping->offset = mapping->start;
	}
	meet_interpreter(capture, info, mapping);
	return 0;
}
