/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A named stack frame: what the symbolizer makes and the sinks write. */
#pragma once

#include "common/base/buf.h"
#include "common/base/vec.h"

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_PYTHON,
	FRAME_JAVASCRIPT,
	FRAME_PHP,
	FRAME_RUBY,
	FRAME_LABEL, /* not code: a process name, [truncated], [sleep] */
	FRAME_KINDS,
};

struct frame_colour {
	const char *name;    /* in a flame graph's legend */
	int hue, saturation; /* the lightness varies with the function's name */
};

/* How every sink writes one kind of frame, and how saved profiles are read back. */
struct frame_format {
	const char *name;    /* in JSON */
	const char *suffix;  /* with --annotate; flame graph tools take it for a colour */
	const char *mapping; /* what stands for its file in pprof, or NULL if it has one */
	struct frame_colour colour;
	bool is_interpreted; /* it has a source file, but no module or offset */
};

extern const struct frame_format frame_formats[FRAME_KINDS];

#define FRAME_SUFFIXES_HELP \
	"end frames in their kind, as in _[k] for kernel, _[j] for JIT and _[p] for Python"
#define FRAME_LINES_HELP \
	"add each frame's source file and line to its name, which keeps lines apart"

/*
 * A frame borrows its strings. An inlined function is a frame of its own, which follows the frame
 * that it was inlined into and has the same module and offset.
 */
struct frame {
	const char *name;
	const char *module;   /* the binary's path, [kernel] or [jit]; NULL if there is none */
	const char *build_id; /* in hex, or NULL */
	u64 offset;	      /* in the file; an address for kernel and JIT code */
	enum frame_kind kind;
	u32 segment;	  /* the file offset at which its segment starts */
	const char *file; /* the source's path, or NULL */
	u32 line;	  /* in that file, or 0 */
	bool inlined;
	/* What follows the name if another function of its module has that too; else empty or NULL.
	 */
	const char *qualifier;
};

typedef VEC(const struct frame *) frame_vec;

/* From root to leaf. */
struct frames {
	const struct frame *const *at;
	size_t len;
};

/* What output calls the module: for interpreted code, which has none, that is its source file. */
static inline const char *frame_module(const struct frame *frame)
{
	const char *path = frame->module ?: frame->file;

	return path ? base_name(path) : NULL;
}

/* Sets `out` to the name that people see, with its qualifier and any line, and returns it. */
const char *frame_label(struct buf *out, const struct frame *frame, bool with_line);
