// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Prometheus's text format, in base units. */
#include "common/out/sink.h"

#include "common/base/escape.h"
#include "common/out/cell.h"

/* Every histogram has the same bounds, or quantiles over several hosts would be wrong. */
#define BOUND_ROWS 27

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

	buf_printf(sink_buf(output), "# HELP bpflight_%s_%s %s\n# TYPE bpflight_%s_%s histogram\n",
		   view->tool, suffix, view->summary, view->tool, suffix);
}

static void write_hist(struct buf *out, const struct view *view, const struct hist *hist,
		       const char *labels)
{
	char *name = str_format("bpflight_%s_%s", view->tool, unit_suffix(view->unit));
	const char *comma = *labels ? "," : "";
	u64 below = 0;

	for (u32 row = 0, bucket = 0; row < BOUND_ROWS; row++) {
		while (bucket < HIST_BUCKETS && hist_bucket_row(bucket, hist->scale) <= row)
			below += hist->counts[bucket++];
		buf_printf(out, "%s_bucket{%s%sle=\"", name, labels, comma);
		write_quantity(out, (2ULL << row) * hist->scale, view->unit);
		buf_printf(out, "\"} %llu\n", below);
	}
	buf_printf(out, "%s_bucket{%s%sle=\"+Inf\"} %llu\n", name, labels, comma, hist->count);
	buf_printf(out, "%s_sum{%s} ", name, labels);
	write_quantity(out, hist->sum, view->unit);
	buf_printf(out, "\n%s_count{%s} %llu\n", name, labels, hist->count);
	free(name);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct buf labels = {};

	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		if (column->key && cell.type != CELL_NULL)
			add_label(&labels, column->key, &cell);
	}
	write_hist(sink_buf(output), view, record->hist, buf_str(&labels));
	buf_free(&labels);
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
	.kinds = KIND(RECORD_HIST),
	.one_report = true,
	.begin = begin,
	.record = record,
	.finish = finish,
};
