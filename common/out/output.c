// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/sink.h"

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/out/hottest.h"
#include "common/profile/query.h"
#include "common/sys/host.h"

const char *const output_format_names[] = {
	"text", "json",	 "csv",	     "prom",	    "folded", "html",
	"svg",	"pprof", "perfetto", "perf-script", NULL,
};

static const struct sink *const sinks[] = {
	&text_sink, &json_sink, &csv_sink,   &prom_sink,     &folded_sink,
	&html_sink, &svg_sink,	&pprof_sink, &perfetto_sink, &perf_script_sink,
};

static enum format format_by_extension(const char *path)
{
	static const struct {
		const char *extension;
		enum format format;
	} extensions[] = {
		{ ".json", FORMAT_JSON },     { ".jsonl", FORMAT_JSON },
		{ ".csv", FORMAT_CSV },	      { ".prom", FORMAT_PROM },
		{ ".folded", FORMAT_FOLDED }, { ".html", FORMAT_HTML },
		{ ".svg", FORMAT_SVG },	      { ".pb.gz", FORMAT_PPROF },
		{ ".pprof", FORMAT_PPROF },   { ".pftrace", FORMAT_PERFETTO },
	};

	for (size_t i = 0; path && i < ARRAY_SIZE(extensions); i++)
		if (has_suffix(path, extensions[i].extension))
			return extensions[i].format;
	return FORMAT_TEXT;
}

int output_choose(struct output *output, const struct output_options *options)
{
	const enum format asked[] = {
		options->format,
		options->json ? FORMAT_JSON : FORMAT_UNSET,
		options->csv ? FORMAT_CSV : FORMAT_UNSET,
		options->folded ? FORMAT_FOLDED : FORMAT_UNSET,
	};
	enum format format = FORMAT_UNSET;

	for (size_t i = 0; i < ARRAY_SIZE(asked); i++) {
		if (asked[i] == FORMAT_UNSET)
			continue;
		if (format != FORMAT_UNSET && format != asked[i])
			return fail(EUSAGE, "choose one format, not both %s and %s",
				    output_format_names[format], output_format_names[asked[i]]);
		format = asked[i];
	}
	output->format = format == FORMAT_UNSET ? format_by_extension(options->path) : format;
	output->sink = sinks[output->format];
	return 0;
}

bool output_takes_intervals(const struct output *output)
{
	return !output->sink->one_report;
}

static bool has_metrics(const struct view *view)
{
	column_for_each(column, view)
		if (column->key && column->role != COLUMN_KEY)
			return true;
	return false;
}

static bool can_hold(const struct sink *sink, const struct view *view)
{
	/* A histogram's sum is the value of its stack, and so is a row's. */
	u32 kinds = KIND(view->kind) |
		    (view->with_stacks && view->kind != RECORD_EVENT ? KIND(RECORD_STACK) : 0);

	if (view->kind == RECORD_INCIDENT && sink == &html_sink)
		return true;
	if (sink->needs_times && view->kind != RECORD_EVENT && (!view->timed || view->top))
		return false;
	if (view->has_extra_table)
		return sink->kinds == ALL_KINDS && !sink->one_view;
	return sink->kinds & kinds &&
	       !(sink->needs_metrics && view->kind == RECORD_ROW && !has_metrics(view));
}

int output_check(const struct output *output, const struct view *view)
{
	const char *name = output_format_names[output->format];
	struct buf choices = {};
	int err;

	if (output->nr_views > 1 && output->sink->one_view)
		return fail(EUSAGE, "%s holds the output of one tool only", name);
	if (can_hold(output->sink, view)) {
		if (output->periodic && output->sink->one_report)
			return with_fix(fail(EUSAGE,
					     "%s holds one report, not one for each interval",
					     name),
					"use --duration instead");
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sinks); i++)
		if (can_hold(sinks[i], view))
			buf_join(&choices, ", ", output_format_names[i]);
	err = with_fix(fail(EUSAGE, "%s cannot write %s as %s", view->tool,
			    view->top		    ? "a table of functions"
			    : view->has_extra_table ? "a report in two parts"
						    : "its output",
			    name),
		       "choose from: %s", buf_str(&choices));
	buf_free(&choices);
	return err;
}

int output_open(struct output *output, const char *path)
{
	/*
	 * Reports hold other people's names and arguments. Metrics are for
	 * another user to serve.
	 */
	int err = stream_open(&output->stream, path, output->format == FORMAT_PROM ? 0644 : 0600);

	if (!err && output->sink->binary && output->stream.terminal)
		return with_fix(fail(EUSAGE, "%s is binary, and the output is a terminal",
				     output_format_names[output->format]),
				"add --output FILE");
	return err;
}

void output_start(struct output *output, const struct view *const *views, size_t nr_views)
{
	if (nr_views && views[0]->kind == RECORD_INCIDENT && output->format == FORMAT_HTML)
		output->sink = &incident_page_sink;
	output->nr_views = nr_views;
	output->stream.followed = output->periodic;
	for (size_t i = 0; i < nr_views; i++)
		output->stream.followed |= views[i]->kind == RECORD_EVENT ||
					   (views[i]->timed && output->sink->needs_times);
	output->state = mem_zalloc(output->sink->state_size);
	output->realtime_offset = host_realtime_offset();
	output->report_time = clock_ns(CLOCK_REALTIME);
	output->started = output->report_time - output->realtime_offset;
	output->losses_to = output->started;
	if (output->sink->start)
		output->sink->start(output, views);
}

void output_begin(struct output *output, const struct view *view)
{
	if (view->top)
		output->hottest = hottest_new();
	if (output->sink->begin)
		output->sink->begin(output, view);
}

void output_record(struct output *output, const struct view *view, const struct record *record)
{
	struct record grouped;
	struct stack stack;

	if (view->top && record->stack) {
		hottest_add(output->hottest, view, record->stack);
		return;
	}
	if (record->stack && view->query && view->query->grouping) {
		stack = query_regroup(view->query, record->stack);
		grouped = *record;
		grouped.stack = &stack;
		record = &grouped;
	}
	output->sink->record(output, view, record);
	stream_relieve(&output->stream);
}

void output_remark(struct output *output, const char *words)
{
	if (output->sink->remark)
		output->sink->remark(output, words);
}

void output_end(struct output *output, const struct view *view)
{
	if (view->top) {
		hottest_write(output->hottest, output, view);
		output->hottest = NULL;
	}
	if (output->sink->end)
		output->sink->end(output, view);
}

void output_losses(struct output *output, const u64 lost_by[LOSS_REASONS])
{
	u64 more[LOSS_REASONS], total = 0;

	output->losses_from = output->losses_to;
	output->losses_to = host_bpf_time();
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		total += more[reason] = lost_by[reason] - output->lost_by[reason];
	if (!total || !output->sink->losses)
		return;
	memcpy(output->lost_by, lost_by, sizeof(output->lost_by));
	output->sink->losses(output, more, total);
}

void output_finish(struct output *output, const struct summary *summary)
{
	if (output->sink->finish)
		output->sink->finish(output, summary);
}

int output_close(struct output *output)
{
	if (output->state && output->sink->release)
		output->sink->release(output);
	free(output->state);
	output->state = NULL;
	return stream_close(&output->stream);
}
