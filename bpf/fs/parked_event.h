/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The path of an open or statx is gone when io_uring completes it. So its event is made at
 * submission, and parked until the result is known. Include this before io_uring.h.
 */
#pragma once

#define WITH_PARKED_EVENTS

#include "bpf/lib/async_io.h"
#include "bpf/lib/event_buffer.h"

/* Enough for a typed path and its directory. */
#define PARKED_PARTS_MAX 40

struct parked_part {
	char bytes[PARKED_PART_SIZE];
};

GROWING_MAP(parked_events, struct parked_key, struct parked_part, 16384);

GLOBAL int parked_parts_drop(u64 request, u32 size)
{
#pragma nounroll
	for (u32 i = 0; i < PARKED_PARTS_MAX && i * PARKED_PART_SIZE < size; i++) {
		struct parked_key key = { request, i };

		bpf_map_delete_elem(&parked_events, &key);
	}
	return 0;
}

static __always_inline void parked_event_drop(const struct async_request *request)
{
	parked_parts_drop(request->key.address, request->parked_size);
}

/* Copies the event buffer to the table, or back. */
GLOBAL int parked_parts_copy(u32 slot, u64 request, u32 back)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer)
		return false;
#pragma nounroll
	for (u32 i = 0; i < PARKED_PARTS_MAX && i * PARKED_PART_SIZE < buffer->size; i++) {
		char *bytes = buffer->bytes + at_most((u64)i * PARKED_PART_SIZE, EVENT_BUFFER_SIZE);
		struct parked_key key = { request, i };

		if (back ? bpf_probe_read_kernel(bytes, PARKED_PART_SIZE,
						 bpf_map_lookup_elem(&parked_events, &key))
			 : bpf_map_update_elem(&parked_events, &key, bytes, BPF_ANY)) {
			lose(LOSS_MAP_FULL);
			parked_parts_drop(request, buffer->size);
			return false;
		}
	}
	return true;
}

/* This and the next count a failure as a loss. */
static __always_inline bool event_buffer_park(u32 slot, struct async_request *request)
{
	const struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer)
		return false;
	request->parked_size = buffer->size;
	return parked_parts_copy(slot, request->key.address, false);
}

/* The event's struct, or NULL. */
static __always_inline void *event_buffer_resume(u32 slot, const struct async_request *request)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer)
		return NULL;
	buffer->size = request->parked_size;
	return parked_parts_copy(slot, request->key.address, true) ? buffer->bytes : NULL;
}

/* As event_buffer_add_typed_path(), for a request of the current task's. */
static __always_inline struct typed_path
event_buffer_add_request_path(u32 slot, const struct async_request *request, bool with_directory)
{
	struct event_buffer *buffer = event_buffer_at(slot);
	struct task_struct *task = current_task();
	const struct path *directory;
	struct typed_path path = {};
	struct fs_struct *fs;
	char *text;
	long size;

	if (has_user_path(request))
		return event_buffer_add_typed_path(slot, request->path,
						   with_directory ? task : NULL, request->fd);
	if (!buffer)
		return path;
	text = event_buffer_end(buffer);
	size = bpf_probe_read_kernel_str(text, PATH_SIZE, (void *)request->path);
	if (size <= 0)
		return path;
	path.size = size;
	buffer->size += size;
	fs = BPF_CORE_READ(task, fs);
	directory = *text == '/' ? &fs->root : directory_of_fd(task, request->fd);
	if (with_directory && directory)
		path.directory_size = event_buffer_add_path(slot, directory);
	return path;
}
