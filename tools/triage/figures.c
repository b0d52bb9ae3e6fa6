// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Histograms of successive intervals, as the columns of a heat map. */
#include "tools/triage/triage.h"

#define HEAT_COLUMNS_MAX 1024

/* Under a command, the run has no known length. */
static void merge_column_pairs(struct latency_figure *figure)
{
	struct heat_column *columns = figure->columns.at;
	size_t kept = 0;

	for (size_t i = 0; i < figure->columns.len; i += 2, kept++) {
		columns[kept] = columns[i];
		if (i + 1 == figure->columns.len)
			continue;
		columns[kept].end_ns = columns[i + 1].end_ns;
		for (size_t row = 0; row < HEAT_ROWS; row++)
			columns[kept].counts[row] += columns[i + 1].counts[row];
	}
	figure->columns.len = kept;
}

/* A slice with nothing in it gave no record, so it gets its column now. */
void figure_add(struct latency_figure *figure, u64 start, u64 end, const struct hist *hist)
{
	if (figure->columns.len >= HEAT_COLUMNS_MAX)
		merge_column_pairs(figure);
	if (start > (figure->columns.len ? vec_last(&figure->columns)->end_ns : 0))
		vec_push(&figure->columns, (struct heat_column){ start });
	if (!figure->columns.len || vec_last(&figure->columns)->end_ns != end)
		vec_push(&figure->columns, (struct heat_column){ end });
	if (!hist)
		return;
	hist_merge(&figure->hist, hist);
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++)
		vec_last(&figure->columns)
			->counts[MIN(hist_bucket_row(bucket, hist->scale), HEAT_ROWS - 1)] +=
			hist->counts[bucket];
}
