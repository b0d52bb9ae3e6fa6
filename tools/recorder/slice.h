/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The recorder cuts time into slices of a second. Each has what triage's sources said in it, as a
 * snapshot of its own. A window is some slices in a row, merged into one snapshot for the rules.
 */
#pragma once

#include "tools/triage/triage.h"

#define SLICE_NS NS_PER_SEC

struct slice {
	u64 start, end;		  /* by BPF's clock */
	struct snapshot snapshot; /* borrows from the rest */
	struct record_aggregate tables[SOURCES];
	struct request_log requests;
	struct dict texts;
	struct counters counters; /* it owns `before`, and the next slice `after` */
	struct job_losses losses[SOURCES], own_losses;
	u64 lost_by[LOSS_REASONS];
	u64 unreported;	    /* SOURCE_BIT() of those on demand that were not asked */
	u64 paused_ns;	    /* in which requests were not followed */
	struct hist *waits; /* for a CPU; or NULL */
	string_vec notes;
	bool has_findings; /* in a short window that it is part of */
	size_t bytes;
};

/* The oldest first. */
typedef VEC(struct slice *) slice_vec;

/* It borrows from its slices. */
struct window_of_slices {
	struct slice *const *slices;
	size_t len;
	u64 start, end, paused_ns;
	struct snapshot snapshot;
	struct counters counters;
	struct record_aggregate tables[SOURCES];
	struct request_log requests;
};

/* window.c. There must be at least one slice. */
void window_merge(struct window_of_slices *window, struct slice *const *slices, size_t len);
void window_free(struct window_of_slices *window);
