/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One output format. Every callback but `record` is optional. */
#pragma once

#include "common/out/output.h"

#define KIND(kind) (1U << (kind))
#define ALL_KINDS (~0U)
#define PLAIN_KINDS (ALL_KINDS & ~KIND(RECORD_INCIDENT))

struct sink {
	u32 kinds;	 /* of record that it can hold */
	bool one_view;	 /* it cannot mix several tools */
	bool one_report; /* it cannot hold intervals */
	bool binary;
	bool needs_metrics; /* a table must have a column that is not a key */
	bool needs_times;   /* stacks must be timed */
	size_t state_size;
	void (*start)(struct output *output, const struct view *const *views);
	void (*begin)(struct output *output, const struct view *view);
	void (*record)(struct output *output, const struct view *view, const struct record *record);
	void (*remark)(struct output *output, const char *words);
	void (*end)(struct output *output, const struct view *view);
	void (*losses)(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total);
	void (*finish)(struct output *output, const struct summary *summary);
	void (*release)(struct output *output);
};

extern const struct sink text_sink, json_sink, csv_sink, prom_sink, folded_sink, html_sink,
	svg_sink, pprof_sink, incident_page_sink, perfetto_sink, perf_script_sink;

static inline struct buf *sink_buf(struct output *output)
{
	return &output->stream.pending;
}
