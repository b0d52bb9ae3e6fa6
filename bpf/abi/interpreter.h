/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The state of reading an interpreter's own stack, for BPF and for user space. Each interpreter has
 * these steps in its NAME_step.h:
 *
 *   NAME_begin        starts from its global state
 *   NAME_seek_thread  looks at one candidate for the task's state, and returns whether to go on
 *   NAME_step         leaves `frame`; returns whether it was a function, and then sets `strings`
 *   NAME_find_text    finds the text of one of its strings
 */
#pragma once

#include "bpf/abi/runtimes.h"
#include "bpf/abi/unwind.h"

#define INTERPRETER_THREADS_MAX 4096
#define NAME_TEXT_SIZE 128

/* In place of a name's id: frames or names are missing here; the thread has no frames. */
#define NAME_IN_DOUBT 1
#define NAME_NO_FRAMES 2

enum name_part {
	NAME_FUNCTION,
	NAME_CLASS,
	NAME_FILE,
	NAME_PARTS
};

/* Units of 1, 2 or 4 bytes each. A width of 0 means none, or if truncated, none readable. */
struct name_text {
	u16 size;
	u8 width;
	bool truncated;
	u32 padding;
	u64 words[NAME_TEXT_SIZE / sizeof(u64)];
};

/* A function's name, as copied from the process. */
struct runtime_name {
	u64 detail; /* in the interpreter's own terms */
	struct name_text parts[NAME_PARTS];
};

struct interpreter_unwind {
	struct runtime_info info;
	u64 thread_pointer, sp;
	u64 frame; /* the next one, or 0 at the end */
	bool in_doubt;
	/* Of the frame that the last step left. A string is the address of an object, or 0. */
	u64 anchor, detail;
	u64 strings[NAME_PARTS];
	/* What NAME_find_text() found. */
	u64 text, text_size, text_width;
	/* Neighbouring frames often share a class or a file, which is then copied once. */
	u64 copied[NAME_PARTS];
	u64 word, words[12]; /* room for reads, which BPF's stack lacks */
	u32 tls_slot;	     /* where the last search ended, in whatever process */
	union {
		struct python_unwind python;
		struct php_unwind php;
		struct ruby_unwind ruby;
	};
};

/* An interpreter in one process, which may compile its code: see interpreter_jit_step.h. */
struct interpreter_jit {
	struct runtime_info info;
	u64 file_start, file_end; /* of its own code */
	struct unwind_rule rule;
	bool pushes; /* around a call, it may save registers below the frame that `rule` has */
	bool keeps_fp, may_keep_fp;
};
