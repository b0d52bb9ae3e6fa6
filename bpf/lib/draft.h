/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An event of variable length: its struct, and then strings and paths. Each draft_add_*() returns
 * the size that it added, for the struct to record. There is one role unless DRAFT_ROLES is set.
 */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/lib/path.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/scratch.h"
#include "bpf/lib/shared/path.h"

#ifndef DRAFT_ROLES
#define DRAFT_ROLES 1
#endif

/* Enough for four whole paths. */
#define DRAFT_SIZE (5 * PATH_SIZE)
#define DRAFT_PATH_STEPS 2048
#define MARK_SIZE 32

struct draft {
	struct path_cursor cursor;
	u32 size, path_end;
	volatile bool busy; /* for a hook that can interrupt itself, as older kernels allow */
	char bytes[DRAFT_SIZE + PATH_SIZE + 1];
};

SCRATCH(draft, DRAFT_ROLES)

/* The event's struct, zeroed; or NULL. */
#define draft_begin(slot, type)                            \
	({                                                 \
		struct draft *draft_ = draft_at(slot);     \
		if (draft_) {                              \
			draft_->size = sizeof(type);       \
			*(type *)draft_->bytes = (type){}; \
		}                                          \
		(type *)(draft_ ? draft_->bytes : NULL);   \
	})

static __always_inline char *draft_end(struct draft *draft)
{
	return draft->bytes + at_most(draft->size, DRAFT_SIZE);
}

/* 0 if it cannot be read; over PATH_SIZE if it was cut. */
static __always_inline u32 draft_add_user_string(u32 slot, u64 address)
{
	struct draft *draft = draft_at(slot);
	long size;

	if (!draft)
		return 0;
	size = read_user_string(draft_end(draft), PATH_SIZE + 1, address);
	if (size <= 0)
		return 0;
	draft->size += size;
	return size;
}

GLOBAL int draft_path_step(u32 slot)
{
	struct draft *draft = draft_at(slot);

	return draft && draft->size < draft->path_end &&
	       path_step(&draft->cursor, draft->bytes, &draft->size, DRAFT_SIZE);
}

DEFINE_LOOP(draft_walk_path, draft_path_step, DRAFT_PATH_STEPS)

/* It takes no further name once it has `limit` bytes. `mount` may be 0. */
GLOBAL u32 draft_add_names(u32 slot, u64 dentry, u64 mount, u32 limit)
{
	static const char truncated[] = "truncated";
	struct draft *draft = draft_at(slot);
	const char *reason = truncated;
	u32 start;
	long size;

	if (!draft)
		return 0;
	start = draft->size;
	draft->path_end = start + limit;
	draft->cursor = (struct path_cursor){ dentry, mount };
	draft_walk_path(slot);
	if (!draft->cursor.whole) {
		*draft_end(draft) = PATH_MARK;
		if (draft->cursor.dentry)
			size = bpf_probe_read_kernel_str(draft_end(draft) + 1, MARK_SIZE - 1,
							 reason);
		else
			size = bpf_probe_read_kernel_str(
				draft_end(draft) + 1, MARK_SIZE - 1,
				BPF_CORE_READ((struct dentry *)dentry, d_sb, s_type, name));
		draft->size += size > 0 ? size + 1 : 0;
	} else if (draft->size == start) {
		/* The root, as one empty name. */
		*draft_end(draft) = 0;
		draft->size++;
	}
	return draft->size - start;
}

/* `path` is a kernel address, as from BPF_CORE_READ(), and need not be typed. */
static __always_inline u32 draft_add_path(u32 slot, const struct path *path)
{
	return draft_add_names(slot, (u64)BPF_CORE_READ(path, dentry), (u64)mount_of(path),
			       PATH_SIZE);
}

/*
 * With a task, it adds the folder too: the descriptor's, or for an
 * absolute path the task's root.
 */
static __always_inline struct typed_path draft_add_typed_path(u32 slot, u64 address,
							      struct task_struct *task, int dirfd)
{
	struct typed_path path = { draft_add_user_string(slot, address) };
	const struct path *folder;
	struct fs_struct *fs;
	char first = 0;

	if (!task || (address && !path.size))
		return path;
	bpf_probe_read_user(&first, 1, (void *)address);
	fs = BPF_CORE_READ(task, fs);
	folder = first == '/' ? &fs->root : folder_of_fd(task, dirfd);
	if (folder)
		path.folder_size = draft_add_path(slot, folder);
	return path;
}

/* Uses the draft as working memory. */
static __always_inline void draft_short_path(u32 slot, const struct path *path,
					     struct short_path *out)
{
	struct draft *draft = draft_at(slot);

	if (!draft)
		return;
	draft->size = 0;
	out->size = draft_add_names(slot, (u64)BPF_CORE_READ(path, dentry), (u64)mount_of(path),
				    sizeof(out->names) - NAME_SIZE - MARK_SIZE);
	bpf_probe_read_kernel(out->names, sizeof(out->names), draft->bytes);
}

#define draft_send(slot) draft_send_to(&events, slot)

static __always_inline void draft_send_to(void *ring, u32 slot)
{
	struct draft *draft = draft_at(slot);

	if (draft)
		ring_send(ring, draft->bytes, at_most(draft->size, sizeof(draft->bytes)));
}
