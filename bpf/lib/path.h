/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Walks from a file up to its mount namespace's root, and gathers the names on the way. */
#pragma once

#include "bpf/lib/base.h"

#define NAME_SIZE 256

struct path_cursor {
	u64 dentry;
	u64 mount;     /* 0 to stay within the filesystem */
	bool complete; /* the walk has reached a root */
};

static __always_inline struct mount *mount_of(const struct path *path)
{
	struct vfsmount *vfsmount = BPF_CORE_READ(path, mnt);

	return CONTAINER(vfsmount, struct mount, mnt);
}

static __always_inline void path_begin(struct path_cursor *cursor, const struct path *path)
{
	*cursor = (struct path_cursor){ (u64)BPF_CORE_READ(path, dentry), (u64)mount_of(path) };
}

/*
 * Crosses a mount, or appends a name and its NUL at names[*used]; false once there is no more to
 * do. `names` has room for `limit` + NAME_SIZE bytes. path_join() puts them in order.
 */
static __always_inline bool path_step(struct path_cursor *cursor, char *names, u32 *used, u64 limit)
{
	struct dentry *dentry = (void *)cursor->dentry, *parent;
	struct mount *mount = (void *)cursor->mount;
	u64 at = *used;
	long size;

	if (!dentry)
		return false;
	if (mount && dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		cursor->dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
		cursor->mount = (u64)BPF_CORE_READ(mount, mnt_parent);
		cursor->complete = cursor->mount == (u64)mount;
		return !cursor->complete;
	}
	parent = BPF_CORE_READ(dentry, d_parent);
	if (at > limit)
		return false;
	size = bpf_probe_read_kernel_str(names + at_most(at, limit), NAME_SIZE,
					 BPF_CORE_READ(dentry, d_name.name));
	if (size <= 0)
		return false;
	/* A filesystem's root is called "/". A memfd, a pipe or a socket is its own parent too. */
	if (parent == dentry && names[at_most(at, limit)] == '/') {
		cursor->complete = !mount;
		return false;
	}
	*used += size;
	cursor->dentry = parent == dentry ? 0 : (u64)parent;
	return true;
}
