/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Steps over CPython's threads and frames. The address in `info` is that of _PyRuntime. */
#pragma once

#include "bpf/abi/interpreter_step.h"

/* From 3.12, a frame with this owner or a later one is not a function's. */
#define PYTHON_FRAME_ON_C_STACK 3
/* From 3.14, a frame's reference to its code may have these set. */
#define PYTHON_REFERENCE_TAGS 3ULL
#define PYTHON_STRING_COMPACT 0x20
#define PYTHON_STRING_ASCII 0x40

#define PYTHON_FIELD(object, field) \
	interpreter_word(unwind, memory, (object) + unwind->info.layout.python.field)

SHARED void python_begin(struct interpreter_unwind *unwind, void *memory)
{
	unwind->python.interpreter = PYTHON_FIELD(unwind->info.address, runtime_interpreters);
	unwind->python.thread = 0;
}

SHARED bool python_seek_thread(struct interpreter_unwind *unwind, void *memory)
{
	const struct python_layout *layout = &unwind->info.layout.python;
	struct python_unwind *python = &unwind->python;

	if (!python->thread) {
		if (!python->interpreter)
			return false;
		python->thread = PYTHON_FIELD(python->interpreter, interpreter_threads);
		python->interpreter = PYTHON_FIELD(python->interpreter, interpreter_next);
		return true;
	}
	if (unwind->thread_pointer - PYTHON_FIELD(python->thread, thread_id) <=
	    THREAD_POINTER_SLACK) {
		if (layout->thread_cframe)
			python->cframe = PYTHON_FIELD(python->thread, thread_cframe);
		unwind->frame = layout->thread_frame ? PYTHON_FIELD(python->thread, thread_frame)
						     : PYTHON_FIELD(python->cframe, cframe_frame);
	}
	python->thread = PYTHON_FIELD(python->thread, thread_next);
	return !unwind->frame;
}

SHARED bool python_step(struct interpreter_unwind *unwind, void *memory)
{
	const struct python_layout *layout = &unwind->info.layout.python;
	u64 frame = unwind->frame, code;
	u8 entry = layout->frame_entry ? PYTHON_FIELD(frame, frame_entry) : 1;

	unwind->frame = PYTHON_FIELD(frame, frame_previous);
	if (layout->minor >= 12) {
		if (entry >= PYTHON_FRAME_ON_C_STACK) {
			unwind->anchor = frame;
			return false;
		}
	} else if (!layout->thread_cframe) {
		unwind->anchor = ANCHOR_UNKNOWN;
	} else if (entry) {
		unwind->anchor = unwind->python.cframe;
		unwind->python.cframe = PYTHON_FIELD(unwind->python.cframe, cframe_previous);
	}
	code = PYTHON_FIELD(frame, frame_code) & ~PYTHON_REFERENCE_TAGS;
	unwind->strings[NAME_FUNCTION] = PYTHON_FIELD(code, code_name) ?: NO_STRING;
	unwind->strings[NAME_FILE] = PYTHON_FIELD(code, code_file);
	return true;
}

SHARED bool python_find_text(struct interpreter_unwind *unwind, void *memory, u64 string)
{
	const struct python_layout *layout = &unwind->info.layout.python;
	u64 state = PYTHON_FIELD(string, string_state) >> (layout->string_state_shift & 63);

	unwind->text_width = state >> 2 & 7;
	unwind->text_size = PYTHON_FIELD(string, string_length) * unwind->text_width;
	unwind->text = string + layout->string_data;
	if (!(state & PYTHON_STRING_ASCII))
		unwind->text += layout->minor >= 12 ? 16 : 24;
	return state & PYTHON_STRING_COMPACT;
}
