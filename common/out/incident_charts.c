// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Heat maps of latency, one under another on one axis of clock time, each with its histogram.
 * Columns differ in length, so a shade stands for a rate and not for a count.
 */
#include "common/out/incident_page.h"

#define TICKS_MAX 8
#define ROWS_MIN 4
#define SHADES 7 /* as in incident/style.css */
#define DAY_SECONDS 86400

struct slice {
	u64 start, end;
	u64 counts[HEAT_ROWS];
};

struct chart {
	VEC(struct slice) slices;
	u64 totals[HEAT_ROWS], largest_total;
	u64 highest_rate, usual_ns;
	int low, high;
};

struct axis {
	const struct incident *incident;
	u64 span, first_tick, step;
};

void incident_write_clock(struct buf *out, const struct incident *incident, u64 ns, int decimals)
{
	u64 time = incident->began_at + ns, second = time / NS_PER_SEC % DAY_SECONDS;

	buf_printf(out, "%02llu:%02llu:%02llu.%03llu", second / 3600, second / 60 % 60, second % 60,
		   time / NS_PER_MS % 1000);
	out->len -= decimals ? 3 - decimals : 4;
}

static int shortest_first(const void *left, const void *right)
{
	return COMPARE(*(const u64 *)left, *(const u64 *)right);
}

static u64 median_length(const struct latency_figure *figure)
{
	u64_vec lengths = {};
	u64 start = 0, median;

	vec_for_each(column, &figure->columns) {
		vec_push(&lengths, column->end_ns - start);
		start = column->end_ns;
	}
	vec_sort(&lengths, shortest_first);
	median = lengths.len ? lengths.at[lengths.len / 2] : 0;
	vec_free(&lengths);
	return MAX(median, 1);
}

/* A sliver at either end has too few events for a rate, so it joins its neighbour. */
static void cut_slices(struct chart *chart, const struct latency_figure *figure)
{
	u64 start = 0;

	vec_for_each(column, &figure->columns) {
		struct slice *slice = chart->slices.len ? vec_last(&chart->slices) : NULL;

		if (!slice ||
		    MIN(column->end_ns - start, start - slice->start) >= chart->usual_ns / 2) {
			vec_push(&chart->slices, (struct slice){ start });
			slice = vec_last(&chart->slices);
		}
		slice->end = start = column->end_ns;
		for (int row = 0; row < HEAT_ROWS; row++)
			slice->counts[row] += column->counts[row];
	}
}

static u64 rate_of(u64 count, u64 ns)
{
	return MAX((u64)((double)count * NS_PER_SEC / (double)MAX(ns, 1) + 0.5), 1);
}

static struct chart measure(const struct latency_figure *figure)
{
	struct chart chart = { .low = HEAT_ROWS, .usual_ns = median_length(figure) };

	cut_slices(&chart, figure);
	vec_for_each(slice, &chart.slices) {
		for (int row = 0; row < HEAT_ROWS; row++) {
			if (!slice->counts[row])
				continue;
			chart.totals[row] += slice->counts[row];
			chart.largest_total = MAX(chart.largest_total, chart.totals[row]);
			chart.highest_rate =
				MAX(chart.highest_rate,
				    rate_of(slice->counts[row], slice->end - slice->start));
			chart.low = MIN(chart.low, row);
			chart.high = MAX(chart.high, row);
		}
	}
	chart.high = MIN(MAX(chart.high, chart.low + ROWS_MIN - 2), HEAT_ROWS - 1);
	chart.low = MAX(MIN(chart.low, chart.high - ROWS_MIN + 1), 0);
	return chart;
}

/* Near enough for a shade, and it needs no libm. */
static double rough_log2(u64 value)
{
	u32 whole = log2_floor(value);

	return whole + (double)value / (double)(1ULL << whole) - 1;
}

/* By the logarithm, so that one outlier shows beside a million others. */
static int shade_of(const struct chart *chart, u64 rate)
{
	return (int)((SHADES - 1) * rough_log2(rate) / MAX(rough_log2(chart->highest_rate), 1) +
		     0.5);
}

static double place(const struct axis *axis, u64 ns)
{
	return 100 * (double)MIN(ns, axis->span) / (double)axis->span;
}

/* Row 0 is below 2 us; row N starts at 2^N us. */
static void write_row_start(struct buf *out, int row)
{
	cell_write_amount(out, row ? NS_PER_US << row : 0, UNIT_NS);
}

static void write_cell(struct buf *out, const struct axis *axis, const struct chart *chart,
		       const struct slice *slice, int row)
{
	u64 count = slice->counts[row], rate = rate_of(count, slice->end - slice->start);

	buf_printf(
		out,
		"<rect class=\"shade%d\" x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"1\"><title>",
		shade_of(chart, rate), place(axis, slice->start), chart->high - row,
		place(axis, slice->end) - place(axis, slice->start) + 0.01);
	incident_write_clock(out, axis->incident, slice->start, 2);
	buf_puts(out, " to ");
	incident_write_clock(out, axis->incident, slice->end, 2);
	buf_printf(out, ": %llu took ", count);
	write_row_start(out, row);
	buf_puts(out, " to ");
	write_row_start(out, row + 1);
	buf_printf(out, ", or %llu a second</title></rect>\n", rate);
}

static void write_trigger(struct buf *out, const struct axis *axis, const char *label)
{
	double left = place(axis, axis->incident->trigger_ns);

	if (axis->incident->trigger)
		buf_printf(out, "<span class=\"trigger%s\" style=\"left:%.2f%%\">%s</span>",
			   left > 50 ? " late" : "", left, label);
}

static void write_map(struct buf *out, const struct axis *axis, const struct chart *chart)
{
	buf_printf(
		out,
		"<div class=\"map\"><svg viewBox=\"0 0 100 %d\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Heat map\">\n",
		chart->high - chart->low + 1);
	for (u64 tick = axis->first_tick; tick < axis->span; tick += axis->step)
		buf_printf(out, "<path d=\"M%.2f 0v%d\"/>", place(axis, tick), HEAT_ROWS);
	vec_for_each(slice, &chart->slices)
		for (int row = chart->low; row <= chart->high; row++)
			if (slice->counts[row])
				write_cell(out, axis, chart, slice, row);
	buf_puts(out, "</svg>");
	write_trigger(out, axis, "");
	buf_puts(out, "</div>\n");
}

static void write_caption(struct buf *out, const struct latency_figure *figure,
			  const struct chart *chart)
{
	buf_puts(out, "<figcaption>");
	page_write_element(out, "h3", figure->title);
	buf_printf(out, "<span class=\"muted\">count %llu", figure->hist.count);
	for (size_t i = 0; i < ARRAY_SIZE(cell_percentiles); i++) {
		buf_printf(out, ", %s ", cell_percentiles[i].name);
		cell_write_amount(out, hist_percentile(&figure->hist, cell_percentiles[i].permille),
				  UNIT_NS);
	}
	buf_puts(out, ", max ");
	cell_write_amount(out, figure->hist.max, UNIT_NS);
	buf_puts(out, "</span>\n<span class=\"scale\" title=\"A logarithmic scale\">1 ");
	for (int shade = 0; shade < SHADES; shade++)
		buf_printf(out, "<i class=\"shade%d\"></i>", shade);
	buf_printf(out, " %llu a second</span></figcaption>\n", chart->highest_rate);
}

static void write_chart(struct buf *out, const struct axis *axis,
			const struct latency_figure *figure)
{
	struct chart chart = measure(figure);

	buf_puts(out, "<figure>\n");
	write_caption(out, figure, &chart);
	buf_puts(out, "<div class=\"plot\"><div class=\"bounds\">");
	for (int row = chart.high; row >= chart.low; row--) {
		buf_puts(out, "<div>");
		write_row_start(out, row);
		buf_puts(out, "</div>");
	}
	buf_puts(out, "</div>\n");
	write_map(out, axis, &chart);
	buf_puts(out, "<div class=\"histogram\">");
	for (int row = chart.high; row >= chart.low; row--)
		buf_printf(out, "<div><i style=\"width:%.1f%%\"></i>%llu</div>",
			   60 * (double)chart.totals[row] / (double)chart.largest_total,
			   chart.totals[row]);
	buf_puts(out, "</div></div>\n</figure>\n");
	vec_free(&chart.slices);
}

/* Ticks fall on round times of day. */
static struct axis choose_axis(const struct incident *incident)
{
	static const u32 steps_ms[] = { 100,   200,   500,   1000,   2000,   5000,   10000,
					15000, 30000, 60000, 120000, 300000, 900000, 3600000 };
	struct axis axis = { incident, MAX(incident->span_ns, 1) };

	vec_for_each(figure, &incident->latencies)
		if ((*figure)->columns.len)
			axis.span = MAX(axis.span, vec_last(&(*figure)->columns)->end_ns);
	for (size_t i = 0; !i || axis.span / axis.step >= TICKS_MAX; i++)
		axis.step = i < ARRAY_SIZE(steps_ms) ? steps_ms[i] * NS_PER_MS : 2 * axis.step;
	axis.first_tick = (axis.step - incident->began_at % axis.step) % axis.step;
	return axis;
}

static void write_axis(struct buf *out, const struct axis *axis)
{
	buf_puts(out, "<div class=\"plot\"><div class=\"bounds\">UTC</div><div class=\"axis\">");
	for (u64 tick = axis->first_tick; tick < axis->span; tick += axis->step) {
		buf_printf(out, "<time style=\"left:%.2f%%\">", place(axis, tick));
		incident_write_clock(out, axis->incident, tick, axis->step < NS_PER_SEC);
		buf_puts(out, "</time>");
	}
	write_trigger(out, axis, "<b>trigger</b>");
	buf_puts(out, "</div></div>\n<p id=\"reading\" role=\"status\"></p>\n");
}

void incident_write_charts(struct buf *out, const struct incident *incident)
{
	struct axis axis = choose_axis(incident);
	size_t start = out->len;

	vec_for_each(figure, &incident->latencies)
		if ((*figure)->hist.count)
			write_chart(out, &axis, *figure);
	if (out->len > start)
		write_axis(out, &axis);
}
