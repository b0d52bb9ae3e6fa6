// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/metrics.h"

#include "common/base/escape.h"
#include "common/profile/flat.h"
#include "common/record/cell.h"

/* Every histogram has the same bounds, or quantiles over several hosts would be wrong. */
#define BOUND_ROWS 27
#define LABEL_LENGTH_MAX 256

struct series {
	u64 changed;
	u64 count, sum, rows[BOUND_ROWS];
	u32 scale;
	struct cell values[]; /* of a table, by column */
};

static bool is_label(const struct column *column)
{
	return column->key && column->role == COLUMN_KEY;
}

static bool is_value(const struct column *column)
{
	return column->key && column->role != COLUMN_KEY;
}

static void add_label(struct buf *labels, const char *key, const struct cell *cell, bool bounded)
{
	struct buf value = {}, escaped = {};

	cell_write(&value, cell);
	escape_text(&escaped, value.data, value.len);
	if (bounded && utf8_length(escaped.data, escaped.len) > LABEL_LENGTH_MAX) {
		escaped.len = utf8_prefix(buf_str(&escaped), LABEL_LENGTH_MAX);
		buf_puts(&escaped, "...");
	}
	/* To Prometheus, an empty label is no label. */
	if (escaped.len) {
		buf_join(labels, ",", key);
		buf_putc(labels, '=');
		/* With the control bytes gone, JSON's escapes are the ones that it knows. */
		escape_json(labels, escaped.data, escaped.len);
	}
	buf_free(&value);
	buf_free(&escaped);
}

static void add_stack_label(struct buf *labels, const struct view *view, const struct stack *stack)
{
	struct flat flat = {};
	struct buf frames = {};

	flat_set(&flat, stack, &view->style);
	flat_write(&frames, &flat, &(struct stack_style){ .lines = view->style.lines });
	add_label(labels, "stack", &(struct cell){ CELL_TEXT, .text = { frames.data, frames.len } },
		  false);
	buf_free(&frames);
	vec_free(&flat);
}

static void write_labels(struct buf *labels, const struct metrics *metrics,
			 const struct record *record, bool as_other)
{
	static const struct cell other = { CELL_TEXT,
					   .text = { "[other]", sizeof("[other]") - 1 } };
	const struct view *view = metrics->view;

	labels->len = 0;
	column_for_each(column, view) {
		struct cell cell;

		if (!is_label(column) || (column->null_when_off && !column_is_on(view, column)))
			continue;
		cell = as_other ? other : cell_read(view, column, record);
		add_label(labels, column->key, &cell, metrics->series_max);
	}
	if (record->stack && !metrics->series_max)
		add_stack_label(labels, view, record->stack);
}

static bool is_full(const struct metrics *metrics)
{
	return metrics->series_max && dict_len(&metrics->series) >= metrics->series_max;
}

static struct series *series_for(struct metrics *metrics, const struct record *record)
{
	size_t size = sizeof(struct series);
	struct buf labels = {};
	struct series *series;

	column_for_each(column, metrics->view)
		size += sizeof(struct cell);
	write_labels(&labels, metrics, record, record->other);
	if (is_full(metrics) && !dict_get(&metrics->series, buf_str(&labels), labels.len)) {
		write_labels(&labels, metrics, record, true);
		metrics->overflowed++;
	}
	series = dict_put(&metrics->series, buf_str(&labels), labels.len, size);
	series->changed = metrics->now;
	buf_free(&labels);
	return series;
}

static void add_hist(struct series *series, const struct hist *hist, enum unit unit)
{
	series->scale = hist->scale;
	series->count += hist->count;
	series->sum += hist->sum;
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++) {
		u64 on_edge;
		u32 row;

		if (!hist->counts[bucket])
			continue;
		row = unit_is_linear(unit) ? bucket : hist_bucket_row(bucket, hist->scale);
		/* A text row includes its start, and Prometheus's bucket its end. */
		on_edge = unit_is_linear(unit) ? 0 : hist_count_on_edge(hist, bucket);
		if (on_edge && row <= BOUND_ROWS)
			series->rows[row - 1] += on_edge;
		if (row < BOUND_ROWS)
			series->rows[row] += hist->counts[bucket] - on_edge;
	}
}

/* Of several levels under one set of labels, the highest stands. */
static void add_value(struct cell *total, const struct cell *cell, bool sums)
{
	if (total->type != cell->type)
		*total = *cell;
	else if (cell->type == CELL_REAL)
		total->real = sums ? total->real + cell->real : MAX(total->real, cell->real);
	else if (cell->type == CELL_INT)
		total->sint = sums ? total->sint + cell->sint : MAX(total->sint, cell->sint);
	else
		total->uint = sums ? total->uint + cell->uint : MAX(total->uint, cell->uint);
}

void metrics_add(struct metrics *metrics, const struct record *record)
{
	const struct view *view = metrics->view;
	struct series *series = series_for(metrics, record);

	if (record->hist)
		add_hist(series, record->hist, view->unit);
	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		if (is_value(column) &&
		    (cell.type == CELL_UINT || cell.type == CELL_INT || cell.type == CELL_REAL))
			add_value(&series->values[column - view->columns], &cell,
				  column->role == COLUMN_SUM);
	}
}

void metrics_add_zero(struct metrics *metrics, u32 scale)
{
	if (metrics->view->kind != RECORD_HIST)
		return;
	column_for_each(column, metrics->view)
		if (is_label(column) &&
		    (!column->null_when_off || column_is_on(metrics->view, column)))
			return;
	series_for(metrics, &(struct record){})->scale = scale;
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

void metrics_write_heading(struct buf *out, const char *name, const char *type, const char *help)
{
	buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_hist(struct buf *out, const char *name, const struct series *series,
		       enum unit unit)
{
	const char *labels = dict_key(series), *comma = *labels ? "," : "";
	u64 below = 0;

	for (u32 row = 0; row < BOUND_ROWS; row++) {
		below += series->rows[row];
		buf_printf(out, "%s_bucket{%s%sle=\"", name, labels, comma);
		write_quantity(out, unit_is_linear(unit) ? row : (2ULL << row) * series->scale,
			       unit);
		buf_printf(out, "\"} %llu\n", below);
	}
	buf_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %llu\n", name, labels, comma, series->count);
	buf_printf(out, "%s_sum{%s} ", name, labels);
	write_quantity(out, series->sum, unit);
	buf_printf(out, "\n%s_count{%s} %llu\n", name, labels, series->count);
}

static void write_hists(const struct metrics *metrics, struct buf *out)
{
	const struct view *view = metrics->view;
	char *name = str_format("bpflight_%s_%s", view->tool,
				view->unit == UNIT_NS ? "seconds" : unit_name(view->unit));
	const struct series *series;

	metrics_write_heading(out, name, "histogram", view->summary);
	dict_for_each(series, &metrics->series)
		write_hist(out, name, series, view->unit);
	free(name);
}

/* The key "wait_ns" of a sum gives bpflight_TOOL_wait_seconds_total. */
static char *column_metric(const struct view *view, const struct column *column)
{
	/* A name with _count is a histogram's. */
	const char *key = streq(column->key, "count") ? "events" : column->key;
	bool is_time = has_suffix(key, "_ns");

	return str_format("bpflight_%s_%.*s%s%s", view->tool,
			  (int)(strlen(key) - (is_time ? strlen("ns") : 0)), key,
			  is_time ? "seconds" : "", column->role == COLUMN_SUM ? "_total" : "");
}

static void write_column(struct metrics *metrics, const struct column *column, struct buf *out)
{
	const struct view *view = metrics->view;
	char *name = column_metric(view, column);
	char *help = str_format("%s: %s", view->summary, column->key);
	bool sums = column->role == COLUMN_SUM;
	size_t start = out->len;
	struct series *series;

	dict_for_each(series, &metrics->series) {
		struct cell *value = &series->values[column - view->columns];

		if (value->type == CELL_NULL)
			continue;
		if (out->len == start)
			metrics_write_heading(out, name, sums ? "counter" : "gauge", help);
		buf_printf(out, "%s{%s} ", name, (const char *)dict_key(series));
		if (has_suffix(column->key, "_ns"))
			write_quantity(out, value->uint, UNIT_NS);
		else
			cell_write(out, value);
		buf_putc(out, '\n');
		if (!sums)
			value->type = CELL_NULL;
	}
	free(name);
	free(help);
}

void metrics_write(struct metrics *metrics, struct buf *out)
{
	if (metrics->view->kind == RECORD_HIST) {
		write_hists(metrics, out);
		return;
	}
	column_for_each(column, metrics->view)
		if (is_value(column))
			write_column(metrics, column, out);
}

void metrics_expire(struct metrics *metrics, u64 age)
{
	for (size_t i = is_full(metrics) ? dict_len(&metrics->series) : 0; i--;) {
		struct series *series = metrics->series.values.at[i];

		if (metrics->now - series->changed >= age)
			dict_remove(&metrics->series, series);
	}
}

void metrics_free(struct metrics *metrics)
{
	dict_free(&metrics->series);
}

void metrics_write_loss_heading(struct buf *out)
{
	metrics_write_heading(out, "bpflight_lost_total", "counter",
			      "events that the other metrics leave out");
}

void metrics_write_losses(struct buf *out, const char *tool, const char *tools,
			  const u64 lost_by[LOSS_REASONS])
{
	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		buf_printf(out, "bpflight_lost_total{tool=\"%s\",reason=\"%s\"", tool,
			   loss_key(reason));
		if (tools)
			buf_printf(out, ",tools=\"%s\"", tools);
		buf_printf(out, "} %llu\n", lost_by[reason]);
	}
}
