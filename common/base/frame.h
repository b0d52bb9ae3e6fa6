/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A named stack frame: what the symbolizer makes and the sinks write. */
#pragma once

#include "common/base/base.h"

enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_PYTHON,
	FRAME_LABEL, /* not code: a process name, [truncated], [sleep] */
	FRAME_KINDS,
};

struct frame {
	const char *name;
	const char *path;     /* of the module or source file; NULL for a label */
	const char *build_id; /* in hex, or NULL */
	u64 offset;	      /* in the file; an address for kernel and JIT code */
	enum frame_kind kind;
};

/* From root to leaf. */
struct frames {
	const struct frame *const *at;
	size_t len;
};

static inline const char *frame_module(const struct frame *frame)
{
	return frame->path ? base_name(frame->path) : NULL;
}
