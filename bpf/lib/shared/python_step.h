/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Steps over CPython's threads and frames, for BPF and for user space. The includer first
 * defines bool read_memory(void *memory, void *to, u32 size, u64 address).
 */
#pragma once

#include "bpf/lib/shared/arch.h"
#include "bpf/lib/shared/python.h"

#define PYTHON_FRAME_ON_C_STACK 3
#define PYTHON_STRING_COMPACT 0x20
#define PYTHON_STRING_ASCII 0x40

/* 0 if it cannot be read, which ends any list. */
SHARED u64 python_field(struct python_walk *walk, void *memory, u64 object, u32 offset)
{
	return read_memory(memory, &walk->word, sizeof(u64), object + offset) ? walk->word : 0;
}

SHARED void python_begin(struct python_walk *walk, void *memory)
{
	walk->interpreter =
		python_field(walk, memory, walk->runtime, walk->layout.runtime_interpreters);
	walk->thread = walk->frame = 0;
}

/* Looks at one thread state, and returns whether to go on. It sets `frame` if it is the task's. */
SHARED bool python_seek_thread(struct python_walk *walk, void *memory)
{
	const struct python_layout *layout = &walk->layout;

	if (!walk->thread) {
		if (!walk->interpreter)
			return false;
		walk->thread =
			python_field(walk, memory, walk->interpreter, layout->interpreter_threads);
		walk->interpreter =
			python_field(walk, memory, walk->interpreter, layout->interpreter_next);
		return true;
	}
	if (walk->thread_pointer - python_field(walk, memory, walk->thread, layout->thread_id) <=
	    THREAD_POINTER_SLACK) {
		if (layout->thread_cframe)
			walk->cframe =
				python_field(walk, memory, walk->thread, layout->thread_cframe);
		walk->frame =
			layout->thread_frame
				? python_field(walk, memory, walk->thread, layout->thread_frame)
				: python_field(walk, memory, walk->cframe, layout->cframe_frame);
	}
	walk->thread = python_field(walk, memory, walk->thread, layout->thread_next);
	return !walk->frame;
}

/* Of a long string it keeps the start, or for a path the end. */
SHARED void python_read_text(struct python_walk *walk, void *memory, u64 string,
			     struct python_text *text, bool keep_end)
{
	u64 length = python_field(walk, memory, string, walk->layout.string_length);
	u64 state = python_field(walk, memory, string, walk->layout.string_state);
	u64 width, whole, size, data;

	width = state >> 2 & 7;
	whole = length * width;
	size = whole < PYTHON_TEXT_SIZE ? whole : PYTHON_TEXT_SIZE;
	data = string + walk->layout.string_data;
	if (!(state & PYTHON_STRING_ASCII))
		data += walk->layout.minor >= 12 ? 16 : 24;
	OPAQUE(size);
	if (!(state & PYTHON_STRING_COMPACT) || size > PYTHON_TEXT_SIZE ||
	    !read_memory(memory, text->bytes, size, data + (keep_end ? whole - size : 0)))
		return;
	text->size = size;
	text->width = width;
	text->cut = size < whole;
}

/* Leaves `frame`, and returns whether it was a function, whose name is then in `name`. */
SHARED bool python_step(struct python_walk *walk, void *memory)
{
	const struct python_layout *layout = &walk->layout;
	u64 frame = walk->frame, code;
	u8 entry = layout->frame_entry ? python_field(walk, memory, frame, layout->frame_entry) : 1;

	walk->frame = python_field(walk, memory, frame, layout->frame_previous);
	walk->anchor = 0;
	if (layout->minor >= 12) {
		if (entry == PYTHON_FRAME_ON_C_STACK) {
			walk->anchor = frame;
			return false;
		}
	} else if (!layout->thread_cframe) {
		walk->anchor = PYTHON_ANCHOR_UNKNOWN;
	} else if (entry) {
		walk->anchor = walk->cframe;
		walk->cframe = python_field(walk, memory, walk->cframe, layout->cframe_previous);
	}
	code = python_field(walk, memory, frame, layout->frame_code);
	__builtin_memset(&walk->name, 0, sizeof(walk->name));
	python_read_text(walk, memory, python_field(walk, memory, code, layout->code_name),
			 &walk->name.function, false);
	python_read_text(walk, memory, python_field(walk, memory, code, layout->code_file),
			 &walk->name.file, true);
	return true;
}
