// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Table tools: rows come from BPF's TABLE_BY_KEY() through `tabulate`, or from the tool's own
 * report through job_add_row(). A top table is also redrawn each second, under the load averages.
 */
#include <limits.h>
#include <stdint.h>

#include "common/loader/generation.h"
#include "common/record/cell.h"
#include "common/run/run.h"
#include "common/sys/file.h"

#define TOP_ROWS 20

struct ranked {
	u64 weight;
	bool other;
	void *row;
};

struct state {
	bool timestamp, no_clear, no_summary;
	struct opt_number asked_rows;
	u32 default_rows;
	VEC(struct ranked) rows;
};

static const struct opt table_opts[] = {
	OPT_FLAG('T', "timestamp", struct state, timestamp, "print the time above each report"),
	{},
};

static const struct opt top_opts[] = {
	OPT_NUMBER('r', "rows", "N", struct state, asked_rows, UINT_MAX,
		   "keep the first N rows, or with 0 all (20 in text, else all)"),
	OPT_FLAG('C', "noclear", struct state, no_clear, "do not clear the screen"),
	OPT_FLAG('S', "nosummary", struct state, no_summary, "leave out the line of load averages"),
	OPT_ALIAS(0, "maxrows", "rows"),
	{},
};

void job_limit_rows(struct job *job, u32 by_default, struct opt_number asked)
{
	struct state *state = job->shape_state;

	state->default_rows = by_default;
	state->asked_rows = asked;
}

void job_show_hists(struct job *job, const struct column *columns, u32 scale)
{
	job->view.kind = RECORD_HIST;
	job->view.columns = columns;
	job->object.load_config.hist_scale = scale;
}

static void *new_row(struct job *job, u64 weight, bool other)
{
	struct state *state = job->shape_state;

	vec_push(&state->rows, (struct ranked){ weight, other, mem_zalloc(job->tool->row_size) });
	return vec_last(&state->rows)->row;
}

void job_add_row(struct job *job, const void *row, u64 weight)
{
	memcpy(new_row(job, weight, false), row, job->tool->row_size);
}

void job_add_other_row(struct job *job, const void *row, u64 weight)
{
	memcpy(new_row(job, weight, true), row, job->tool->row_size);
	run_note_overflow(job->run);
}

static int prepare_table(struct job *job)
{
	const struct state *state = job->shape_state;

	job->view.timestamp |= state->timestamp;
	return 0;
}

static int prepare_top(struct job *job)
{
	struct state *state = job->shape_state;

	state->default_rows = TOP_ROWS;
	job->view.redraw = !state->no_clear;
	job_default_interval(job, NS_PER_SEC);
	return 0;
}

static int configure(struct job *job)
{
	if (!job->bpf)
		return 0;
	if (job->view.kind != RECORD_HIST || !job->keyed)
		object_resize_if_present(&job->object, MAP_hist_keyed, 1);
	if (job->view.kind == RECORD_HIST)
		object_resize_if_present(&job->object, MAP_table_keyed, 1);
	return 0;
}

static void take_entry(void *context, const void *key, const void *value)
{
	struct job *job = context;
	struct state *state = job->shape_state;
	void *no_key = key ? NULL : mem_zalloc(job->tool->key_size);
	void *row = new_row(job, 0, !key);

	vec_last(&state->rows)->weight =
		job->tool->tabulate(job, key ? (const u64 *)key + 1 : no_key, value, row);
	if (!key)
		run_note_overflow(job->run);
	free(no_key);
}

static int largest_first(const void *left, const void *right, void *view)
{
	const struct ranked *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight)
				      : rows_compare(view, a->row, b->row);
}

static size_t row_limit(const struct job *job)
{
	const struct state *state = job->shape_state;
	u64 rows = job->run->output.format == FORMAT_TEXT ? state->default_rows : 0;

	if (job->parent)
		return SIZE_MAX;
	return (state->asked_rows.given ? state->asked_rows.value : rows) ?: SIZE_MAX;
}

static int release(struct job *job)
{
	struct state *state = job->shape_state;

	vec_for_each(ranked, &state->rows)
		free(ranked->row);
	vec_free(&state->rows);
	return 0;
}

static int report_table(struct job *job)
{
	struct state *state = job->shape_state;
	size_t limit = row_limit(job);
	int err = 0;

	if (job->view.kind == RECORD_HIST)
		return job_report_hists(job);
	if (job->tool->tabulate)
		err = generation_take(&job->object, MAP_table_keyed, job->generation, take_entry,
				      job)
			      ?: generation_take_other(&job->object, job->generation, take_entry,
						       job);
	if (!err && job->tool->tabulate && object_has_map(&job->object, MAP_table_reserve))
		err = generation_take(&job->object, MAP_table_reserve, job->generation, take_entry,
				      job);
	if (state->rows.len)
		qsort_r(state->rows.at, state->rows.len, sizeof(struct ranked), largest_first,
			&job->view);
	for (size_t i = 0; i < MIN(state->rows.len, limit); i++)
		job_write(job, &(struct record){ .row = state->rows.at[i].row,
						 .other = state->rows.at[i].other });
	/* A line of zeros keeps time, and is still an empty result. */
	if (job->view.running && state->rows.len == 1 && !state->rows.at[0].weight)
		job->records--;
	job_mark_truncated(job, limit, state->rows.len);
	release(job);
	return err;
}

static int report_top(struct job *job)
{
	const struct state *state = job->shape_state;

	if (!state->no_summary) {
		char *load = file_read_text("/proc/loadavg");
		struct buf line = {};

		cell_write_clock(&line, job->run->output.report_time);
		buf_printf(&line, " loadavg: %s", load ? load : "unknown");
		job_remark(job, buf_str(&line));
		job_remark(job, "");
		buf_free(&line);
		free(load);
	}
	return report_table(job);
}

const struct shape table_shape = {
	.kind = RECORD_ROW,
	.positionals = interval_positionals,
	.state_size = sizeof(struct state),
	.part = { .title = "Tables",
		  .opts = table_opts,
		  .after = { .prepare = prepare_table,
			     .configure = configure,
			     .report = report_table,
			     .release = release } },
};

const struct shape top_shape = {
	.kind = RECORD_ROW,
	.positionals = interval_positionals,
	.state_size = sizeof(struct state),
	.part = { .title = "The screen",
		  .opts = top_opts,
		  .after = { .prepare = prepare_top,
			     .configure = configure,
			     .report = report_top,
			     .release = release } },
};
