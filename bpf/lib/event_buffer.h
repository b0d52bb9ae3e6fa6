/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * An event of variable length: its struct, and then strings and paths. Each event_buffer_add_*()
 * returns the size that it added, for the struct to record. There is one scratch slot on each CPU
 * unless EVENT_BUFFER_SLOTS is set.
 */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/lib/path.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/scratch.h"
#include "bpf/abi/path.h"

#ifndef EVENT_BUFFER_SLOTS
#define EVENT_BUFFER_SLOTS 1
#endif

/* Enough for four whole paths. */
#define EVENT_BUFFER_SIZE (5 * PATH_SIZE)
#define EVENT_BUFFER_PATH_STEPS 2048
#define MARK_SIZE 32

struct event_buffer {
	struct path_cursor cursor;
	u32 size, path_end;
	/* for a BPF program that can interrupt itself, as older kernels allow */
	volatile bool busy;
	char bytes[EVENT_BUFFER_SIZE + PATH_SIZE + 1];
};

SCRATCH(event_buffer, EVENT_BUFFER_SLOTS)

/* The event's struct, zeroed; or NULL. */
#define event_buffer_begin(slot, type)                                \
	({                                                            \
		struct event_buffer *buffer_ = event_buffer_at(slot); \
		if (buffer_) {                                        \
			buffer_->size = sizeof(type);                 \
			*(type *)buffer_->bytes = (type){};           \
		}                                                     \
		(type *)(buffer_ ? buffer_->bytes : NULL);            \
	})

static __always_inline char *event_buffer_end(struct event_buffer *buffer)
{
	return buffer->bytes + at_most(buffer->size, EVENT_BUFFER_SIZE);
}

/* 0 if it cannot be read; over PATH_SIZE if it was truncated. */
static __always_inline u32 event_buffer_add_user_string(u32 slot, u64 address)
{
	struct event_buffer *buffer = event_buffer_at(slot);
	long size;

	if (!buffer)
		return 0;
	size = read_user_string(event_buffer_end(buffer), PATH_SIZE + 1, address);
	if (size <= 0)
		return 0;
	buffer->size += size;
	return size;
}

GLOBAL int event_buffer_path_step(u32 slot)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	return buffer && buffer->size < buffer->path_end &&
	       path_step(&buffer->cursor, buffer->bytes, &buffer->size, EVENT_BUFFER_SIZE);
}

DEFINE_LOOP(event_buffer_walk_path, event_buffer_path_step, EVENT_BUFFER_PATH_STEPS)

/* It takes no further name once it has `limit` bytes. `mount` may be 0. */
GLOBAL u32 event_buffer_add_names(u32 slot, u64 dentry, u64 mount, u32 limit)
{
	static const char truncated[] = "truncated";
	struct event_buffer *buffer = event_buffer_at(slot);
	const char *reason = truncated;
	u32 start;
	long size;

	if (!buffer)
		return 0;
	start = buffer->size;
	buffer->path_end = start + limit;
	buffer->cursor = (struct path_cursor){ dentry, mount };
	event_buffer_walk_path(slot);
	if (!buffer->cursor.complete) {
		*event_buffer_end(buffer) = PATH_MARK;
		if (buffer->cursor.dentry)
			size = bpf_probe_read_kernel_str(event_buffer_end(buffer) + 1,
							 MARK_SIZE - 1, reason);
		else
			size = bpf_probe_read_kernel_str(
				event_buffer_end(buffer) + 1, MARK_SIZE - 1,
				BPF_CORE_READ((struct dentry *)dentry, d_sb, s_type, name));
		buffer->size += size > 0 ? size + 1 : 0;
	} else if (buffer->size == start) {
		/* The root, as one empty name. */
		*event_buffer_end(buffer) = 0;
		buffer->size++;
	}
	return buffer->size - start;
}

/* `path` is a kernel address, as from BPF_CORE_READ(), and need not be typed. */
static __always_inline u32 event_buffer_add_path(u32 slot, const struct path *path)
{
	return event_buffer_add_names(slot, (u64)BPF_CORE_READ(path, dentry), (u64)mount_of(path),
				      PATH_SIZE);
}

/*
 * With a task, it adds the directory too: the file descriptor's, or for an absolute path the task's
 * root.
 */
static __always_inline struct typed_path
event_buffer_add_typed_path(u32 slot, u64 address, struct task_struct *task, int dirfd)
{
	struct typed_path path = { event_buffer_add_user_string(slot, address) };
	const struct path *directory;
	struct fs_struct *fs;
	char first = 0;

	if (!task || (address && !path.size))
		return path;
	bpf_probe_read_user(&first, 1, (void *)address);
	fs = BPF_CORE_READ(task, fs);
	directory = first == '/' ? &fs->root : directory_of_fd(task, dirfd);
	if (directory)
		path.directory_size = event_buffer_add_path(slot, directory);
	return path;
}

/* Uses the event buffer as working memory. */
static __always_inline void event_buffer_short_path(u32 slot, const struct path *path,
						    struct short_path *out)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer)
		return;
	buffer->size = 0;
	out->size =
		event_buffer_add_names(slot, (u64)BPF_CORE_READ(path, dentry), (u64)mount_of(path),
				       sizeof(out->names) - NAME_SIZE - MARK_SIZE);
	bpf_probe_read_kernel(out->names, sizeof(out->names), buffer->bytes);
}

#define event_buffer_send(slot) event_buffer_send_to(&events, slot)

static __always_inline void event_buffer_send_to(void *ring, u32 slot)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	if (buffer)
		ring_send(ring, buffer->bytes, at_most(buffer->size, sizeof(buffer->bytes)));
}
