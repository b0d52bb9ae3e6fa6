/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Spans of a thread's time that end at a context switch. Its count of switches numbers them, which
 * shows any whose programs did not run. Define SPAN_EXTRA first for more fields.
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/cpu/switches.h"

#ifndef SPAN_EXTRA
#define SPAN_EXTRA
#endif

struct span {
	u64 since;
	u64 begun;    /* the span that `since` is the start of */
	u64 finished; /* the last that is accounted for */
	SPAN_EXTRA
};

TASK_STATE(spans, struct span)

/* The number of the wait or on-CPU slice that comes before the task's next switch-out. */
static __always_inline u64 span_number(struct task_struct *task)
{
	return task_switches(task) + 1;
}

/* The state to put the time in; NULL if the task is out of scope, or this span has begun. */
static __always_inline struct span *span_begin(struct task_struct *task)
{
	struct span *span = scope_has_task(task) ? spans_create(task) : NULL;
	u64 number = span_number(task);

	if (!span || span->begun == number)
		return NULL;
	if (!span->begun)
		span->finished = number - 1;
	span->begun = number;
	return span;
}

/* The span with this number, if its start was seen. */
static __always_inline struct span *span_end(struct task_struct *task, u64 number)
{
	struct span *span = spans_find(task);
	u64 missed;

	if (!span || span->finished >= number)
		return NULL;
	missed = number - span->finished - (span->begun == number);
	span->finished = number;
	if (missed && scope_has_task(task))
		lose_many(LOSS_UNMATCHED, missed);
	return span->begun == number ? span : NULL;
}

/* The start may be from another CPU's clock. */
static __always_inline u64 span_length(const struct span *span, u64 now)
{
	return now > span->since ? now - span->since : 0;
}

/* When the span with this number began; 0 if that was not seen, or it has ended. */
static __always_inline u64 span_since(struct task_struct *task, u64 number)
{
	const struct span *span = spans_find(task);

	return span && span->begun == number && span->finished < number ? span->since : 0;
}
