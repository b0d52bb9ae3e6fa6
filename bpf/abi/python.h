/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where CPython keeps its call stack, and the state of unwinding it. */
#pragma once

#include "bpf/abi/types.h"

/* Offsets of fields in one version's structs. */
struct python_layout {
	u16 minor;
	u16 runtime_interpreters;
	u16 interpreter_next, interpreter_threads;
	u16 thread_next, thread_id, thread_frame, thread_cframe;
	u16 cframe_frame, cframe_previous;
	u16 frame_previous, frame_code, frame_entry;
	u16 code_name, code_file;
	u16 string_length, string_state, string_data;
	u16 string_state_shift; /* how many bits higher than usual its flags are */
	u16 padding;
} __attribute__((aligned(8))); /* to be copied by words */

struct python_unwind {
	u64 interpreter, thread, cframe;
};

/* Whether a file's name, of which this is the first 8 bytes, starts with "python" or "libpytho". */
SHARED bool python_may_be_file(u64 name)
{
	return name << 16 == 0x6e6f687479700000 || name == 0x6f6874797062696c;
}
