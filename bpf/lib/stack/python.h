/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Adds the current thread's Python frames. Names are copied now, as the
 * process may soon be gone.
 */
#pragma once

#include "bpf/lib/stack/capture.h"

#include "bpf/lib/shared/python_step.h"

GLOBAL int seek_python_thread(u32 slot)
{
	struct capture *capture = capture_at(slot);

	return capture && python_seek_thread(&capture->python, NULL);
}

DEFINE_LOOP(find_python_thread, seek_python_thread, PYTHON_THREADS_MAX)

GLOBAL int read_python_frame(u32 slot)
{
	struct capture *capture = capture_at(slot);

	return capture && python_step(&capture->python, NULL);
}

static __always_inline u64 send_python_name(struct capture *capture, u32 slot)
{
	struct python_name_record *record = &capture->python_name;
	const u64 *from = (const u64 *)&capture->python.name;
	u64 *to = (u64 *)&record->name, hash = SENT_PYTHON_NAME;

#pragma nounroll
	for (u32 i = 0; i < sizeof(record->name) / sizeof(u64); i++) {
		to[i] = from[i];
		hash = hash_add(hash, to[i]);
	}
	set_head(&record->head, SENT_PYTHON_NAME, slot, hash_to_id(hash));
	if (!send_once(&record->head, sizeof(*record), false))
		capture->failed = true;
	return record->head.id;
}

/* A frame on the C stack has no name, and only anchors those before it. */
GLOBAL int add_python_frame(u32 slot)
{
	struct capture *capture = capture_at(slot);
	struct raw_frame *frame;
	u64 name;

	if (!capture || !capture->python.frame)
		return false;
	name = read_python_frame(slot) ? send_python_name(capture, slot) : 0;
	frame = next_frame(capture, FRAMES_PER_DEPTH * stacks.depth);
	if (frame)
		add_frame(capture, frame, FILE_PYTHON, name, capture->python.anchor);
	return frame != NULL;
}

DEFINE_LOOP(walk_python_frames, add_python_frame, FRAMES_PER_DEPTH *stacks.depth)

/* Needs the layout and runtime that describe_vma() sets on meeting the interpreter's file. */
GLOBAL int add_python_frames(u32 slot)
{
	struct capture *capture = capture_at(slot);

	if (!capture || !capture->python.layout.minor)
		return 0;
	capture->python.thread_pointer = capture->copy.thread_pointer;
	python_begin(&capture->python, NULL);
	find_python_thread(slot);
	walk_python_frames(slot);
	return 0;
}
