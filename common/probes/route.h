/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's ways to attach a probe. attach.c chooses between them. */
#pragma once

#include "common/probes/attach_point.h"

struct attacher {
	struct attach_points *points;
	u32_vec pids; /* whose files get the breakpoints; one of 0 is all */
	bool multi_uprobes, multi_kprobes, kprobes;
	int verifier_error;
	const struct binary *binary; /* of the attach points in hand */
};

/* In the order of attaching. */
enum phase {
	PHASE_RETURNS,
	PHASE_MARKS, /* in a file they are branches; in the kernel a head's return takes its mark */
	PHASE_ENTRIES,
};

/* Attaches one phase of some attach points. */
typedef int route_fn(struct attacher *attacher, struct attach_point *const *points, size_t count,
		     enum phase phase);

route_fn route_by_fentry, route_by_tracepoint, route_by_kprobe, route_by_multi_kprobe,
	route_by_uprobes;

static inline bool is_kernel_head(const struct attach_point *point)
{
	return !point->binary && point->flags & HIT_SETS_MARK;
}

/* Every phase of these attach points, or none. */
int attach_by(struct attacher *attacher, route_fn *route, struct attach_point *const *points,
	      size_t count);
