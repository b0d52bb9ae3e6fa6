/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A stack record as one run of frames, from root to leaf, as flame graphs want it. */
#pragma once

#include "common/base/buf.h"
#include "common/record/schema.h"

struct flat {
	struct frame *at;
	size_t len, cap;
	char thread[COMM_SIZE + 12]; /* NAME-TID if that is the root, or else empty */
};

/* The truncation mark, the user frames, the delimiter if any, and the kernel frames. */
void flat_add_frames(struct flat *flat, const struct task_stack *task, const char *delimiter);
/* Replaces the contents by the whole record: names, frames, state and waker. */
void flat_set(struct flat *flat, const struct stack *stack, const struct stack_style *style);
/* The same without the task's name, state and waker, for a format that has fields for those. */
void flat_set_frames(struct flat *flat, const struct stack *stack, const struct stack_style *style);
/* The contents, as a line of folded output without its value. */
void flat_write(struct buf *out, const struct flat *flat, const struct stack_style *style);

/* The side whose functions count. A wakeup's is the waker's if the target has no frames. */
const struct task_stack *flat_code_of(const struct stack *stack);

/* Whether a name is one of those that this file adds. */
bool flat_is_mark(const char *name);
/* Text and folded output give time in microseconds, as BCC does. */
u64 flat_value(u64 value, enum unit unit);
