// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A histogram in BCC's layout, then its statistics. */
#include "common/out/text.h"

#include <stdio.h>

#include "common/base/escape.h"
#include "common/record/cell.h"

#define ROWS 64
#define WIDE_FROM_ROW 32

static const char *row_unit(enum unit unit, u32 scale)
{
	if (unit == UNIT_NONE)
		return unit_name(unit);
	if (unit == UNIT_BYTES)
		return scale > 1 ? "Kbytes" : "bytes";
	return scale == NS_PER_MS ? "msecs" : scale == NS_PER_US ? "usecs" : "nsecs";
}

/* "pid = 812 nginx": a column with an empty title adds only its value. */
static void write_heading(struct buf *out, const struct view *view, const struct record *record)
{
	struct buf heading = {};

	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		if (!column->title || !column_is_on(view, column) ||
		    (record->other ? !*column->title : cell.type == CELL_NULL))
			continue;
		buf_join(&heading, *column->title ? ", " : " ", column->title);
		if (*column->title)
			buf_puts(&heading, " = ");
		if (record->other)
			buf_puts(&heading, "[other]");
		else
			cell_write(&heading, &cell);
	}
	if (heading.len) {
		buf_putc(out, '\n');
		escape_text(out, heading.data, heading.len);
		buf_putc(out, '\n');
	}
	buf_free(&heading);
}

static void write_bar(struct buf *out, u64 count, u64 largest, size_t width)
{
	size_t stars = (unsigned __int128)count * width / largest;

	buf_printf(out, " : %-8llu |", count);
	buf_fill(out, '*', stars);
	buf_fill(out, ' ', width - stars);
	buf_puts(out, "|\n");
}

/* A row for each bucket, which up to 31 is one value. */
static void write_linear_rows(struct buf *out, const struct hist *hist, const char *name)
{
	u64 largest = 1;

	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++)
		largest = MAX(largest, hist->counts[bucket]);
	buf_printf(out, "     %-13s : count     distribution\n", name);
	for (u32 bucket = 0; bucket < HIST_BUCKETS && hist_bucket_low(bucket, 1) <= hist->max;
	     bucket++) {
		u64 low = hist_bucket_low(bucket, 1), high = hist_bucket_low(bucket + 1, 1) - 1;
		char values[48];

		if (low == high)
			snprintf(values, sizeof(values), "%llu", low);
		else
			snprintf(values, sizeof(values), "%llu-%llu", low, high);
		buf_printf(out, "        %-10s", values);
		write_bar(out, hist->counts[bucket], largest, 40);
	}
}

static void write_rows(struct buf *out, const struct hist *hist, const char *unit)
{
	u64 rows[ROWS] = {}, largest = 1;
	int last = 0, digits, bar;

	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++) {
		if (!hist->counts[bucket])
			continue;
		last = (int)hist_bucket_row(bucket, hist->scale);
		rows[last] += hist->counts[bucket];
		largest = MAX(largest, rows[last]);
	}
	digits = last >= WIDE_FROM_ROW ? 20 : 10;
	bar = last >= WIDE_FROM_ROW ? 20 : 40;
	buf_printf(out, "%*s%-*s : count     distribution\n", digits - 5, "", digits + 9, unit);
	for (int row = 0; row <= last; row++) {
		buf_printf(out, "%*llu -> %-*llu", digits, row ? 1ULL << row : 0, digits,
			   (2ULL << row) - 1);
		write_bar(out, rows[row], largest, bar);
	}
}

static void write_statistic(struct buf *out, const char *name, u64 value, enum unit unit)
{
	buf_printf(out, ", %s ", name);
	if (unit_is_linear(unit))
		buf_u64(out, value);
	else
		cell_write_amount(out, value, unit);
}

void text_write_hist(struct buf *out, const struct view *view, const struct record *record)
{
	const struct hist *hist = record->hist;
	const char *unit = row_unit(view->unit, hist->scale);

	write_heading(out, view, record);
	if (record->stack)
		text_write_frames(out, view, &record->stack->task);
	if (unit_is_linear(view->unit)) {
		write_linear_rows(out, hist, view->tool);
		buf_printf(out, "count %llu, mean %.2f", hist->count,
			   (double)hist->sum / (double)hist->count);
	} else {
		write_rows(out, hist, unit);
		buf_printf(out, "count %llu", hist->count);
		write_statistic(out, "mean", hist->sum / hist->count, view->unit);
	}
	for (size_t i = 0; cell_percentiles[i].permille <= 990; i++)
		write_statistic(out, cell_percentiles[i].name,
				hist_percentile(hist, cell_percentiles[i].permille), view->unit);
	write_statistic(out, "max", hist->max, view->unit);
	buf_putc(out, '\n');
	if (view->bcc_footer)
		buf_printf(out, "\navg = %llu %s, total: %llu %s, count: %llu\n",
			   hist->sum / hist->count / hist->scale, unit, hist->sum / hist->scale,
			   unit, hist->count);
}
