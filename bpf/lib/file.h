/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A task's open files. All pointers here are plain addresses, for BPF_CORE_READ(). */
#pragma once

#include "bpf/lib/base.h"

/* NULL if the file descriptor is not open. */
static __always_inline struct file *file_of_fd(struct task_struct *task, int fd)
{
	struct fdtable *table = KREAD(task, files, fdt);
	struct file *file = NULL;

	if ((u32)fd < KREAD(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

/* The directory that a relative path starts from, or NULL. */
static __always_inline const struct path *directory_of_fd(struct task_struct *task, int dirfd)
{
	struct fs_struct *fs = BPF_CORE_READ(task, fs);
	struct file *file;

	if (dirfd == AT_FDCWD)
		return &fs->pwd;
	file = file_of_fd(task, dirfd);
	return file ? &file->f_path : NULL;
}

static __always_inline bool is_open_file(struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	return inode && BPF_CORE_READ(file, f_mapping, host) == inode;
}

/* On overlayfs, the layer's file: it keeps that, or from 6.13 a struct that starts with it. */
static __always_inline struct file *file_underlying(struct file *file)
{
	struct file *inner;

	if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) != OVERLAYFS_SUPER_MAGIC)
		return file;
	inner = BPF_CORE_READ(file, private_data);
	if (is_open_file(inner))
		return inner;
	bpf_probe_read_kernel(&inner, sizeof(void *), inner);
	return is_open_file(inner) ? inner : file;
}

static __always_inline u32 inode_type(struct inode *inode)
{
	return BPF_CORE_READ(inode, i_mode) & S_IFMT;
}

static __always_inline u64 inode_mtime(struct inode *inode)
{
	struct inode___split *split = (void *)inode;
	struct inode___private *private = (void *)inode;
	struct inode___timespec *plain = (void *)inode;

	if (bpf_core_field_exists(split->i_mtime_sec))
		return BPF_CORE_READ(split, i_mtime_sec) * NS_PER_SEC +
		       BPF_CORE_READ(split, i_mtime_nsec);
	if (bpf_core_field_exists(private->__i_mtime))
		return BPF_CORE_READ(private, __i_mtime.tv_sec) * NS_PER_SEC +
		       BPF_CORE_READ(private, __i_mtime.tv_nsec);
	return BPF_CORE_READ(plain, i_mtime.tv_sec) * NS_PER_SEC +
	       BPF_CORE_READ(plain, i_mtime.tv_nsec);
}

static __always_inline u32 file_type(struct file *file)
{
	return inode_type(BPF_CORE_READ(file, f_inode));
}
