/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One tool's histograms or rows as Prometheus's metrics, in base units, summed over its reports. */
#pragma once

#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/record/schema.h"

struct metrics {
	const struct view *view;
	struct dict series; /* by their labels, as written: no two can look alike */
	size_t series_max;  /* further label sets are summed as [other]; 0 for no bounds at all */
	u64 overflowed;	    /* records that this happened to */
	u64 now;	    /* by the caller's clock: series remember when they last changed */
};

void metrics_add(struct metrics *metrics, const struct record *record);
/* Starts a histogram that has no labels at zero, so that its first values make a rate. */
void metrics_add_zero(struct metrics *metrics, u32 scale);
/* Counters and histograms carry on afterwards; a gauge is of one report. */
void metrics_write(struct metrics *metrics, struct buf *out);
/* If there is no room for more, drops the series that have not changed for this long. */
void metrics_expire(struct metrics *metrics, u64 age);
void metrics_free(struct metrics *metrics);

/* Replaces a file for node_exporter by the text, which this frees. */
int metrics_save(const char *path, struct buf *text);

void metrics_write_heading(struct buf *out, const char *name, const char *type, const char *help);
void metrics_write_loss_heading(struct buf *out);
/*
 * node_exporter merges a directory's files, so no two may have the same labels. `tools`, or NULL,
 * tells one export from another.
 */
void metrics_write_losses(struct buf *out, const char *tool, const char *tools,
			  const u64 lost_by[LOSS_REASONS]);
