// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* JSON Lines. Keys are added, never changed. */
#include "common/out/sink.h"

#include <sys/utsname.h>

#include "common/base/clock.h"
#include "common/base/escape.h"
#include "common/base/version.h"
#include "common/out/incident.h"

#define SCHEMA_VERSION 1

static void add_comma(struct buf *out)
{
	char last = out->data[out->len - 1];

	if (last != '{' && last != '[')
		buf_putc(out, ',');
}

static void add_key(struct buf *out, const char *key)
{
	add_comma(out);
	buf_putc(out, '"');
	buf_puts(out, key);
	buf_puts(out, "\":");
}

/* `json` is already JSON: a literal, or the start of an array or object. */
static void add_raw(struct buf *out, const char *key, const char *json)
{
	add_key(out, key);
	buf_puts(out, json);
}

static void add_bool(struct buf *out, const char *key, bool value)
{
	add_raw(out, key, value ? "true" : "false");
}

static void add_u64(struct buf *out, const char *key, u64 value)
{
	add_key(out, key);
	buf_u64(out, value);
}

static void add_string(struct buf *out, const char *key, const char *text)
{
	add_raw(out, key, text ? "" : "null");
	if (text)
		escape_json(out, text, strlen(text));
}

static void add_time(struct buf *out, const char *key, u64 realtime)
{
	add_raw(out, key, "\"");
	cell_write_time(out, realtime);
	buf_putc(out, '"');
}

static void open_item(struct buf *out)
{
	add_comma(out);
	buf_putc(out, '{');
}

static void open_record(struct buf *out, const char *type)
{
	buf_putc(out, '{');
	add_string(out, "type", type);
}

static void add_cell(struct buf *out, const char *key, const struct cell *cell)
{
	struct words rest, word;

	add_key(out, key);
	if (cell->type == CELL_NULL) {
		buf_puts(out, "null");
	} else if (cell->type == CELL_TEXT) {
		escape_json(out, cell->text.data, cell->text.size);
	} else if (cell->type == CELL_WORDS) {
		buf_putc(out, '[');
		for (rest = cell->text; cell_words_next(&rest, &word);) {
			add_comma(out);
			escape_json(out, word.data, word.size);
		}
		buf_putc(out, ']');
	} else if (cell->type == CELL_HEX) {
		buf_printf(out, "\"0x%llx\"", cell->uint);
	} else {
		cell_write(out, cell);
	}
}

static void add_hist(struct buf *out, const struct hist *hist, enum unit unit)
{
	add_string(out, "unit", unit_name(unit));
	add_u64(out, "count", hist->count);
	add_u64(out, "sum", hist->sum);
	add_u64(out, "max", hist->max);
	for (size_t i = 0; i < ARRAY_SIZE(cell_percentiles); i++)
		add_u64(out, cell_percentiles[i].name,
			hist_percentile(hist, cell_percentiles[i].permille));
	add_raw(out, "buckets", "[");
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++) {
		if (!hist->counts[bucket])
			continue;
		open_item(out);
		add_u64(out, "lo", hist_bucket_low(bucket, hist->scale));
		add_u64(out, "hi", hist_bucket_low(bucket + 1, hist->scale));
		add_u64(out, "count", hist->counts[bucket]);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

static void add_frames(struct buf *out, const char *key, const struct frames *frames)
{
	add_raw(out, key, "[");
	for (size_t i = 0; i < frames->len; i++) {
		const struct frame *frame = frames->at[i];

		open_item(out);
		add_string(out, "name", frame->name);
		if (frame->qualifier && *frame->qualifier)
			add_string(out, "qualifier", frame->qualifier + (*frame->qualifier == ' '));
		add_string(out, "module", frame_module(frame) ?: "");
		add_key(out, "offset");
		buf_printf(out, "\"0x%llx\"", frame->offset);
		add_string(out, "kind", frame_formats[frame->kind].name);
		if (frame->file)
			add_string(out, "file", frame->file);
		if (frame->line)
			add_u64(out, "line", frame->line);
		if (frame->inlined)
			add_bool(out, "inlined", true);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
}

static void add_frames_of(struct buf *out, const struct task_stack *task)
{
	add_bool(out, "complete", !task->cut_by);
	add_string(out, "cut_by", task->cut_by);
	add_frames(out, "user", &task->user);
	add_frames(out, "kernel", &task->kernel);
}

static void add_task(struct buf *out, const struct task_stack *task, bool with_thread)
{
	add_u64(out, "pid", task->pid);
	if (with_thread)
		add_u64(out, "tid", task->tid);
	add_string(out, "comm", task->comm);
	add_frames_of(out, task);
}

static void add_stack(struct buf *out, const struct view *view, const struct stack *stack)
{
	add_u64(out, "value", stack->value);
	add_string(out, "unit", unit_name(view->unit));
	if (stack->count)
		add_u64(out, "count", stack->count);
	if (stack->state) {
		add_string(out, "state", stack->state);
		add_bool(out, "ongoing", stack->ongoing);
	}
	add_task(out, &stack->task, view->style.by_thread);
	if (stack->waker) {
		add_raw(out, "waker", "{");
		add_string(out, "interrupt", stack->waker->interrupt);
		add_task(out, stack->waker, true);
		buf_putc(out, '}');
	}
}

static void add_facts(struct buf *out, const fact_vec *facts)
{
	vec_for_each(fact, facts)
		add_cell(out, fact->key, &fact->value);
}

static void close_with_commands(struct buf *out, const char *const *commands, size_t count)
{
	add_raw(out, "next", "[");
	for (size_t i = 0; i < count; i++) {
		add_comma(out);
		escape_json(out, commands[i], strlen(commands[i]));
	}
	buf_puts(out, "]}\n");
}

static void write_finding(struct buf *out, const struct finding *finding)
{
	open_record(out, "finding");
	add_string(out, "kind", finding->kind);
	add_string(out, "severity", incident_severity_names[finding->severity]);
	add_string(out, "title", finding->title);
	add_string(out, "detail", finding->detail);
	add_u64(out, "cost_ns", finding->cost_ns);
	add_string(out, "follows_from", finding->cause ? finding->cause->kind : NULL);
	add_raw(out, "subject", "{");
	add_facts(out, &finding->subject);
	buf_putc(out, '}');
	add_raw(out, "victims", "[");
	vec_for_each(victim, &finding->victims) {
		add_comma(out);
		buf_putc(out, '{');
		add_facts(out, victim);
		buf_putc(out, '}');
	}
	buf_putc(out, ']');
	add_raw(out, "victims_truncated", finding->victims_truncated ? "true" : "false");
	add_raw(out, "evidence", "{");
	add_facts(out, &finding->evidence);
	buf_putc(out, '}');
	close_with_commands(out, finding->next.at, finding->next.len);
}

static void write_incident(struct buf *out, const struct incident *incident)
{
	vec_for_each(finding, &incident->findings)
		write_finding(out, *finding);
	if (!incident->findings.len) {
		open_record(out, "no_findings");
		add_string(out, "detail", incident->if_no_findings);
		close_with_commands(out, incident->next.at, incident->next.len);
	}
	vec_for_each(line, &incident->lines) {
		if (!(*line)->type)
			continue;
		open_record(out, (*line)->type);
		add_facts(out, &(*line)->facts);
		buf_puts(out, "}\n");
	}
}

static void add_event_header(struct output *output, const struct event_header *header)
{
	struct buf *out = sink_buf(output);

	add_time(out, "time", header->time + output->realtime_offset);
	add_u64(out, "pid", header->pid);
	add_u64(out, "tid", header->tid);
	add_key(out, "comm");
	escape_json(out, header->comm, strnlen(header->comm, sizeof(header->comm)));
}

static bool are_grouped(const struct column *a, const struct column *b)
{
	return a->group && b->group && streq(a->group, b->group);
}

/* Returns the group's last column. */
static const struct column *add_group(struct buf *out, const struct view *view,
				      const struct column *first, const struct record *record)
{
	bool is_null = cell_read(view, first, record).type == CELL_NULL;
	const struct column *column = first;

	add_raw(out, first->group, is_null ? "null" : "{");
	for (; are_grouped(first, column); column++) {
		struct cell cell = cell_read(view, column, record);

		if (!is_null)
			add_cell(out, column->key + strlen(column->group) + 1, &cell);
	}
	buf_puts(out, is_null ? "" : "}");
	return column - 1;
}

static void add_columns(struct output *output, const struct view *view, const struct record *record)
{
	struct buf *out = sink_buf(output);

	column_for_each(column, view) {
		struct cell cell;

		if (!column->key)
			continue;
		cell = cell_read(view, column, record);
		if (column->group)
			column = add_group(out, view, column, record);
		else if (column->type == COL_TIME)
			add_time(out, column->key, cell.uint + output->realtime_offset);
		else
			add_cell(out, column->key, &cell);
	}
}

static void record(struct output *output, const struct view *view, const struct record *record)
{
	static const char *const types[] = { "event", "row", "hist", "stack" };
	struct buf *out = sink_buf(output);

	if (view->kind == RECORD_INCIDENT) {
		write_incident(out, record->incident);
		return;
	}
	open_record(out, view->type ?: types[view->kind]);
	if (output->nr_views > 1)
		add_string(out, "tool", view->tool);
	if (view->kind == RECORD_EVENT)
		add_event_header(output, record->row);
	else if (output->traced)
		add_time(out, "time", output->report_time);
	if (record->other)
		add_bool(out, "other", true);
	add_columns(output, view, record);
	if (record->hist)
		add_hist(out, record->hist, view->unit);
	if (view->kind == RECORD_STACK)
		add_stack(out, view, record->stack);
	else if (record->stack)
		add_frames_of(out, &record->stack->task);
	buf_puts(out, "}\n");
}

static void start(struct output *output, const struct view *const *views)
{
	struct buf *out = sink_buf(output), tools = {};
	struct utsname host = {};

	uname(&host);
	for (size_t i = 0; i < output->nr_views; i++)
		buf_join(&tools, ",", views[i]->tool);
	open_record(out, "start");
	add_u64(out, "schema", SCHEMA_VERSION);
	add_string(out, "tool", buf_str(&tools));
	add_string(out, "version", BPFLIGHT_VERSION);
	add_time(out, "time", output->report_time);
	add_string(out, "host", host.nodename);
	add_string(out, "kernel", host.release);
	buf_puts(out, "}\n");
	buf_free(&tools);
}

static void losses(struct output *output, const u64 lost_by[LOSS_REASONS], u64 total)
{
	struct buf *out = sink_buf(output);

	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		if (!lost_by[reason])
			continue;
		open_record(out, "lost");
		add_time(out, "time",
			 output->periodic ? output->report_time : clock_ns(CLOCK_REALTIME));
		add_string(out, "reason", loss_key(reason));
		add_u64(out, "events", lost_by[reason]);
		buf_puts(out, "}\n");
	}
}

static void finish(struct output *output, const struct summary *summary)
{
	struct buf *out = sink_buf(output);

	open_record(out, "summary");
	add_u64(out, "duration_ns", summary->duration_ns);
	vec_for_each(cost, &summary->costs)
		add_u64(out, cost->name, cost->count);
	add_u64(out, "lost", summary_lost(summary));
	add_raw(out, "lost_by", "{");
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		add_u64(out, loss_key(reason), summary->lost_by[reason]);
	buf_putc(out, '}');
	add_u64(out, "in_flight", summary->in_flight.count);
	add_u64(out, "in_flight_max_ns", summary->in_flight.max_ns);
	if (summary->has_retries)
		add_u64(out, "retries", summary->retries);
	if (summary->stacks.len) {
		add_raw(out, "stacks", "{");
		vec_for_each(entry, &summary->stacks)
			add_u64(out, entry->name, entry->count);
		buf_putc(out, '}');
	}
	add_raw(out, "notes", "[");
	vec_for_each(note, &summary->notes) {
		add_comma(out);
		escape_json(out, *note, strlen(*note));
	}
	buf_puts(out, "]}\n");
}

const struct sink json_sink = {
	.kinds = ALL_KINDS,
	.start = start,
	.record = record,
	.losses = losses,
	.finish = finish,
};
