/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Where records go. After output_start() come events, or reports between output_begin() and
 * output_end(); output_finish() is last. The caller flushes the stream.
 */
#pragma once

#include "common/out/stream.h"
#include "common/record/schema.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_PROM,
	FORMAT_FOLDED,
	FORMAT_HTML,
	FORMAT_SVG,
	FORMAT_PPROF,
	FORMAT_PERFETTO,
	FORMAT_PERF_SCRIPT,
	FORMAT_UNSET,
};

extern const char *const output_format_names[];

struct output_options {
	enum format format;
	bool json, csv, folded;
	const char *path;
};

struct output {
	struct stream stream;
	enum format format;
	const struct sink *sink;
	void *state;		 /* the sink's */
	struct hottest *hottest; /* the stacks that a view with `top` ranks */
	size_t nr_views;
	bool traced;	     /* the records come from this host, now */
	u64 started;	     /* by BPF's clock */
	u64 realtime_offset; /* from BPF's clock to the epoch */
	u64 report_time;     /* since the epoch */
	bool periodic;
	u64 lost_by[LOSS_REASONS];  /* as of the last output_losses() */
	u64 losses_from, losses_to; /* by BPF's clock: the time that its last call covered */
};

/* Settles the format from the options and the file's extension. */
int output_choose(struct output *output, const struct output_options *options);
bool output_takes_intervals(const struct output *output);
/* Refuses a view that the format cannot hold. */
int output_check(const struct output *output, const struct view *view);
int output_open(struct output *output, const char *path);
void output_start(struct output *output, const struct view *const *views, size_t nr_views);
void output_begin(struct output *output, const struct view *view);
void output_record(struct output *output, const struct view *view, const struct record *record);
/* A line for people, within a report. Only text has it. */
void output_remark(struct output *output, const char *words);
void output_end(struct output *output, const struct view *view);
/* Between reports or events: writes what these totals have gained since the last call. */
void output_losses(struct output *output, const u64 lost_by[LOSS_REASONS]);
void output_finish(struct output *output, const struct summary *summary);
int output_close(struct output *output);
