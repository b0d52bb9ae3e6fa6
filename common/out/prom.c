// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Prometheus's text format, in base units. */
#include "common/out/sink.h"

#include "common/base/escape.h"
#include "common/out/cell.h"
#include "common/out/flat.h"

/* Every histogram has the same bounds, or quantiles over several hosts would be wrong. */
#define BOUND_ROWS 27

/* A metric's samples must stand together, so a table's wait here, by column. */
typedef VEC(struct buf) samples_vec;

static const char *unit_suffix(enum unit unit)
{
	return unit == UNIT_NS ? "seconds" : unit_name(unit);
}

static void write_quantity(struct buf *out, u64 value, enum unit unit)
{
	if (unit != UNIT_NS) {
		buf_u64(out, value);
		return;
	}
	buf_printf(out, "%llu.%09llu", value / NS_PER_SEC, value % NS_PER_SEC);
	while (out->data[out->len - 1] == '0' && out->data[out->len - 2] != '.')
		out->len--;
}

static void add_label(struct buf *labels, const char *key, const struct cell *cell)
{
	struct buf value = {}, inert = {};

	cell_write(&value, cell);
	escape_text(&inert, value.data, value.len);
	buf_join(labels, ",", key);
	buf_putc(labels, '=');
	/* With the control bytes gone, JSON's escapes are the ones that this format knows. */
	escape_json(labels, inert.data, inert.len);
	buf_free(&value);
	buf_free(&inert);
}

static void begin(struct output *output, const struct view *view)
{
	const char *suffix = unit_suffix(view->unit);

	if (view->kind == RECORD_ROW) {
		column_for_each(column, view)
			vec_push((samples_vec *)output->state, (struct buf){});
		return;
	}

	buf_printf(sink_buf(output), "# HELP bpflight_%s_%s %s\n# TYPE bpflight_%s_%s histogram\n",
		   view->tool, suffix, view->summary, view->tool, suffix);
}

static void write_hist(struct buf *out, const struct view *view, const struct hist *hist,
		       const char *labels)
{
	char *name = str_format("bpflight_%s_%s", view->tool, unit_suffix(view->unit));
	const char *comma = *labels ? "," : "";
	bool linear = unit_is_linear(view->unit);
	u64 below = 0;

	for (u32 row = 0, bucket = 0; row < BOUND_ROWS; row++) {
		while (bucket < HIST_BUCKETS &&
		       (linear ? bucket : hist_bucket_row(bucket, hist->scale)) <= row)
			below += hist->counts[bucket++];
		buf_printf(out, "%s_bucket{%s%sle=\"", name, labels, comma);
		write_quantity(out, linear ? row : (2ULL << row) * hist->scale, view->unit);
		buf_printf(out, "\"} %llu\n", below);
	}
	buf_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %llu\n", name, labels, comma, hist->count);
	buf_printf(out, "%s_sum{%s} ", name, labels);
	write_quantity(out, hist->sum, view->unit);
	buf_printf(out, "\n%s_count{%s} %llu\n", name, labels, hist->count);
	free(name);
}

/* The key "wait_ns" of a sum gives bpflight_TOOL_wait_seconds_total. */
static void write_metric_name(struct buf *out, const struct view *view, const struct column *column)
{
	/* A name with _count is a histogram's. */
	buf_printf(out, "bpflight_%s_%s", view->tool,
		   streq(column->key, "count") ? "events" : column->key);
	if (has_suffix(column->key, "_ns")) {
		out->len -= strlen("ns");
		buf_puts(out, "seconds");
	}
	if (column->role == COLUMN_SUM)
		buf_puts(out, "_total");
}

static void keep_samples(samples_vec *samples, const struct view *view, const struct record *record,
			 const char *labels)
{
	column_for_each(column, view) {
		struct buf *out = &samples->at[column - view->columns];
		struct cell cell = cell_read(view, column, record);

		if (!column->key || column->role == COLUMN_KEY || cell.type == CELL_NULL)
			continue;
		write_metric_name(out, view, column);
		buf_printf(out, "{%s} ", labels);
		if (has_suffix(column->key, "_ns"))
			write_quantity(out, cell.uint, UNIT_NS);
		else
			cell_write(out, &cell);
		buf_putc(out, '\n');
	}
}

static void add_stack_label(struct buf *labels, const struct view *view, const struct stack *stack)
{
	struct flat flat = {};
	struct buf frames = {};

	flat_set(&flat, stack, &view->style);
	flat_write(&frames, &flat, false);
	add_label(labels, "stack",
		  &(struct cell){ CELL_TEXT, .text = { frames.data, frames.len } });
	buf_free(&frames);
	vec_free(&flat);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct buf labels = {};

	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		if (column->key && column->role == COLUMN_KEY && cell.type != CELL_NULL)
			add_label(&labels, column->key, &cell);
	}
	if (record->stack)
		add_stack_label(&labels, view, record->stack);
	if (record->hist)
		write_hist(sink_buf(output), view, record->hist, buf_str(&labels));
	else
		keep_samples(output->state, view, record, buf_str(&labels));
	buf_free(&labels);
}

static void end(struct output *output, const struct view *view)
{
	samples_vec *samples = output->state;

	for (size_t i = 0; i < samples->len; i++) {
		const struct column *column = &view->columns[i];
		struct buf name = {};

		if (samples->at[i].len) {
			write_metric_name(&name, view, column);
			buf_printf(sink_buf(output), "# HELP %s %s: %s\n# TYPE %s %s\n%s",
				   buf_str(&name), view->summary, column->key, buf_str(&name),
				   column->role == COLUMN_SUM ? "counter" : "gauge",
				   buf_str(&samples->at[i]));
		}
		buf_free(&name);
		buf_free(&samples->at[i]);
	}
	vec_free(samples);
}

static void finish(struct output *output, const struct summary *summary)
{
	struct buf *out = sink_buf(output);

	buf_puts(out, "# HELP bpflight_lost_total events that the other metrics leave out\n"
		      "# TYPE bpflight_lost_total counter\n");
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		buf_printf(out, "bpflight_lost_total{reason=\"%s\"} %llu\n", loss_key(reason),
			   summary->lost_by[reason]);
}

const struct sink prom_sink = {
	.kinds = KIND(RECORD_HIST) | KIND(RECORD_ROW),
	.one_report = true,
	.needs_metrics = true,
	.state_size = sizeof(samples_vec),
	.begin = begin,
	.record = record,
	.end = end,
	.finish = finish,
};
