// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* CSV: one header, then a line for each event, row, stack, or bucket of a histogram. */
#include "common/out/sink.h"

#include "common/base/escape.h"
#include "common/profile/flat.h"
#include "common/record/cell.h"

struct csv {
	struct buf keys, value;
	struct flat flat;
	size_t nr_fields;
};

static void start(struct output *output, const struct view *const *views)
{
	static const char *const last_fields[] = {
		[RECORD_EVENT] = "",
		[RECORD_ROW] = "",
		[RECORD_HIST] = "unit,lo,hi,count,total_count,sum,max,p50,p90,p99,p999,",
		[RECORD_STACK] = "pid,tid,comm,state,ongoing,complete,unit,value,stack,",
	};
	struct csv *csv = output->state;
	struct buf *out = sink_buf(output);
	const struct view *view = views[0];
	size_t first = out->len;

	if (output->traced)
		buf_puts(out, view->kind == RECORD_EVENT ? "time,pid,tid,comm," : "time,");
	column_for_each(column, view)
		if (column->key)
			buf_printf(out, "%s,", column->key);
	if (view->with_stacks)
		buf_puts(out, "stack,");
	buf_puts(out, last_fields[view->kind]);
	for (size_t at = first; at < out->len; at++)
		csv->nr_fields += out->data[at] == ',';
	if (output->traced)
		buf_puts(out, "lost");
	else
		out->len--;
	buf_putc(out, '\n');
}

static void add_text(struct buf *out, const char *text, size_t size)
{
	escape_csv(out, text, size);
	buf_putc(out, ',');
}

static void add_string(struct buf *out, const char *text)
{
	add_text(out, text, text ? strlen(text) : 0);
}

static void add_u64(struct buf *out, u64 value)
{
	buf_u64(out, value);
	buf_putc(out, ',');
}

static void add_cell(struct csv *csv, struct buf *out, const struct cell *cell)
{
	if (cell->type == CELL_TEXT || cell->type == CELL_WORDS) {
		csv->value.len = 0;
		cell_write(&csv->value, cell);
		add_text(out, csv->value.data, csv->value.len);
	} else {
		cell_write(out, cell);
		buf_putc(out, ',');
	}
}

/* The last comma leaves `lost` empty. */
static void end_line(struct output *output)
{
	struct buf *out = sink_buf(output);

	out->len -= !output->traced;
	buf_putc(out, '\n');
}

static void write_buckets(struct output *output, const struct view *view, const struct hist *hist)
{
	struct csv *csv = output->state;
	struct buf *out = sink_buf(output);

	csv->value.len = 0;
	add_u64(&csv->value, hist->count);
	add_u64(&csv->value, hist->sum);
	add_u64(&csv->value, hist->max);
	for (size_t i = 0; i < ARRAY_SIZE(cell_percentiles); i++)
		add_u64(&csv->value, hist_percentile(hist, cell_percentiles[i].permille));
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++) {
		if (!hist->counts[bucket])
			continue;
		buf_add(out, csv->keys.data, csv->keys.len);
		add_string(out, unit_name(view->unit));
		add_u64(out, hist_bucket_low(bucket, hist->scale));
		add_u64(out, hist_bucket_low(bucket + 1, hist->scale));
		add_u64(out, hist->counts[bucket]);
		buf_add(out, csv->value.data, csv->value.len);
		end_line(output);
	}
}

static void add_frames(struct csv *csv, struct buf *out, const struct view *view,
		       const struct stack *stack)
{
	csv->value.len = 0;
	if (stack) {
		flat_set(&csv->flat, stack, &view->style);
		flat_write(&csv->value, &csv->flat, &view->style);
	}
	add_text(out, csv->value.data, csv->value.len);
}

static void add_stack(struct csv *csv, struct buf *out, const struct view *view,
		      const struct stack *stack)
{
	add_u64(out, stack->task.pid);
	if (view->style.by_thread)
		buf_u64(out, stack->task.tid);
	buf_putc(out, ',');
	add_string(out, stack->task.comm);
	add_string(out, stack->state);
	add_string(out, stack->ongoing ? "true" : "false");
	add_string(out, stack->task.cut_by ? "false" : "true");
	add_string(out, unit_name(view->unit));
	add_u64(out, stack->value);
	add_frames(csv, out, view, stack);
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	struct csv *csv = output->state;
	struct buf *out = record->hist ? &csv->keys : sink_buf(output);
	const struct event_header *event = view->kind == RECORD_EVENT ? record->row : NULL;

	csv->keys.len = 0;
	if (output->traced) {
		cell_write_time(out, event ? event->time + output->realtime_offset
					   : output->report_time);
		buf_putc(out, ',');
	}
	if (event) {
		add_u64(out, event->pid);
		add_u64(out, event->tid);
		add_text(out, event->comm, strnlen(event->comm, sizeof(event->comm)));
	}
	column_for_each(column, view) {
		struct cell cell = cell_read(view, column, record);

		if (column->key)
			add_cell(csv, out, &cell);
	}
	if (view->with_stacks)
		add_frames(csv, out, view, record->stack);
	if (record->hist) {
		write_buckets(output, view, record->hist);
		return;
	}
	if (view->kind == RECORD_STACK)
		add_stack(csv, out, view, record->stack);
	end_line(output);
}

static void write_lost(struct output *output, u64 lost)
{
	const struct csv *csv = output->state;

	buf_fill(sink_buf(output), ',', csv->nr_fields);
	buf_printf(sink_buf(output), "%llu\n", lost);
}

static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	if (output->periodic)
		write_lost(output, total);
}

static void finish(struct output *output, const struct summary *summary)
{
	if (!output->periodic && summary_lost(summary))
		write_lost(output, summary_lost(summary));
}

static void release(struct output *output)
{
	struct csv *csv = output->state;

	buf_free(&csv->keys);
	buf_free(&csv->value);
	vec_free(&csv->flat);
}

const struct sink csv_sink = {
	.kinds = PLAIN_KINDS,
	.one_view = true,
	.state_size = sizeof(struct csv),
	.start = start,
	.record = record,
	.losses = losses,
	.finish = finish,
	.release = release,
};
