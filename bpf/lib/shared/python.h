/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where CPython keeps its call stack, and the state of a walk over it. */
#pragma once

#include "bpf/lib/shared/types.h"

#define PYTHON_THREADS_MAX 4096
#define PYTHON_TEXT_SIZE 128

/* Offsets of fields in one version's structs. */
struct python_layout {
	u16 minor; /* 0 where there is no Python */
	u16 runtime_interpreters;
	u16 interpreter_next, interpreter_threads;
	u16 thread_next, thread_id, thread_frame, thread_cframe;
	u16 cframe_frame, cframe_previous;
	u16 frame_previous, frame_code, frame_entry;
	u16 code_name, code_file;
	u16 string_length, string_state, string_data;
	u16 padding[2];
};

/* Code points of 1, 2 or 4 bytes each; a width of 0 means that the string was unreadable. */
struct python_text {
	u16 size;
	u8 width;
	bool cut;
	u32 padding;
	u8 bytes[PYTHON_TEXT_SIZE];
};

struct python_name {
	struct python_text function, file;
};

/* The anchor of a frame that is known only to have an interpreter call of its own. */
#define PYTHON_ANCHOR_UNKNOWN 1

struct python_walk {
	struct python_layout layout;
	u64 runtime, thread_pointer;
	u64 interpreter, thread, frame, cframe;
	/*
	 * Set by a step that ends one native call of the interpreter: an address inside that
	 * call's stack frame, which says where the Python frames belong among the native ones.
	 */
	u64 anchor;
	u64 word;
	struct python_name name;
};
