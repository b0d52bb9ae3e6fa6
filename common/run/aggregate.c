// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/aggregate.h"

#include <ctype.h>
#include <stdint.h>

#include "common/out/cell.h"
#include "common/run/run.h"
#include "common/trace/generation.h"

#define TABLE_BYTES_MAX (64 << 20)

struct row {
	struct cell cells[EXPR_ITEMS_MAX];
};

struct keyed_hist {
	hist_parts parts;
	struct row row;
};

/* Keys that differ only by shard, target or bytes that are not shown are merged here. */
struct reading {
	struct aggregate *aggregate;
	const struct targets *targets;
	struct {
		struct expr_record record;
		u8 data[TRACE_KEY_SIZE_MAX];
	} key;
	struct buf texts[EXPR_ITEMS_MAX], packed;
	struct dict hists;
	struct hist plain;
};

static bool is_taken(const struct aggregate *aggregate, const char *key)
{
	static const char *const own[] = {
		"",	   "type", "time", "tool", "other", "count", "sum", "max",  "unit",
		"buckets", "lo",   "hi",   "le",   "p50",   "p90",   "p99", "p999", "total_count"
	};

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (streq(own[i], key))
			return true;
	column_for_each(column, aggregate)
		if (streq(column->key, key))
			return true;
	return false;
}

/* "args->id" is the key args_id, which is also a valid label for Prometheus. */
static char *key_for(const struct aggregate *aggregate, const char *expression)
{
	struct buf key = {};

	for (const char *at = expression; *at; at++) {
		if (!isalnum((u8)*at) && *at != '_')
			continue;
		if (key.len ? !isalnum((u8)at[-1]) && at[-1] != '_' : isdigit((u8)*at))
			buf_putc(&key, '_');
		buf_putc(&key, *at);
	}
	while (is_taken(aggregate, buf_str(&key)))
		buf_putc(&key, '_');
	return buf_str(&key);
}

int aggregate_prepare(struct aggregate *aggregate, struct job *job, const char *keys)
{
	string_vec expressions = {};

	expressions_split(aggregate->by_message ? "function,message" : keys, &expressions);
	for (size_t i = 0; i < MIN(expressions.len, EXPR_ITEMS_MAX); i++) {
		vec_push(&aggregate->names, key_for(aggregate, expressions.at[i]));
		aggregate->columns[i] =
			(struct column)COLUMN(struct row, cells[0], COL_CELL,
					      aggregate->names.at[i], aggregate->names.at[i], 0);
		aggregate->columns[i].offset += i * sizeof(struct cell);
	}
	strings_free(&expressions);
	job->view.columns = aggregate->columns;
	job->view.kind = RECORD_HIST;
	job->view.unit = UNIT_NONE;
	job->probe.runtime.hist_scale = 1;
	if (!aggregate->is_hist)
		counts_init_all(&aggregate->counts, &job->view, aggregate->has_sum,
				TABLE_BYTES_MAX);
	return 0;
}

static struct cell text_cell(const char *text)
{
	return (struct cell){ CELL_TEXT, .text = { text, strlen(text) } };
}

static struct cell item_cell(const struct fetched *fetched, size_t index, const char *function,
			     struct buf *text)
{
	enum item_style style = fetched->program->items.at[index].style;

	if (style == ITEM_FUNCTION)
		return text_cell(function);
	if (!(fetched->failed >> index & 1) && style <= ITEM_POINTER)
		return (struct cell){ style == ITEM_SIGNED     ? CELL_INT
				      : style == ITEM_UNSIGNED ? CELL_UINT
							       : CELL_HEX,
				      .uint = fetched_number(fetched, index) };
	fetched_write_item(fetched, index, text);
	return text_cell(buf_str(text));
}

static struct row read_key(struct reading *reading, const void *key)
{
	const struct expr_record *record = &reading->key.record;
	struct aggregate *aggregate = reading->aggregate;
	struct fetched fetched;
	const char *function;
	struct row row = {};

	memcpy((char *)&reading->key + offsetof(struct expr_record, slot), key,
	       aggregate->key_size);
	fetched = programs_fetched(aggregate->programs, record, 0);
	function = reading->targets->list.at[record->target].name;
	for (size_t i = 0; i < aggregate->names.len; i++)
		reading->texts[i].len = 0;
	if (aggregate->by_message) {
		fetched_write_message(&fetched, reading->texts);
		return (struct row){ { text_cell(function), text_cell(buf_str(reading->texts)) } };
	}
	for (size_t i = 0; i < MIN(aggregate->names.len, fetched.program->items.len); i++)
		row.cells[i] = item_cell(&fetched, i, function, &reading->texts[i]);
	return row;
}

static void take_count(void *context, const void *key, const void *value)
{
	struct reading *reading = context;
	const struct trace_count *count = value;
	struct row row = read_key(reading, key);

	counts_add_many(&reading->aggregate->counts, &(struct record){ &row }, count->count,
			count->sum);
}

static void take_octave(void *context, const void *key, const void *value)
{
	struct reading *reading = context;
	struct row row = read_key(reading, key);
	size_t count = reading->aggregate->names.len;
	struct keyed_hist *hist;
	const char *packed;

	reading->packed.len = 0;
	for (size_t i = 0; i < count; i++)
		cell_pack(&reading->packed, &row.cells[i]);
	hist = dict_put(&reading->hists, buf_str(&reading->packed), reading->packed.len,
			sizeof(*hist));
	packed = dict_key(hist);
	for (size_t i = 0; i < count; i++)
		hist->row.cells[i] = cell_unpack(&packed);
	vec_push(&hist->parts, (struct hist_part){ reading->key.record.slot.octave,
						   *(const struct hist_octave *)value });
}

static int by_row(const void *left, const void *right, void *view)
{
	return rows_compare(view, &(*(struct keyed_hist *const *)left)->row,
			    &(*(struct keyed_hist *const *)right)->row);
}

static int report_hists(struct reading *reading, struct job *job)
{
	int err = generation_take(&job->probe, "by_key", job->generation, take_octave, reading);
	size_t count = dict_len(&reading->hists);
	struct keyed_hist **sorted = mem_dup(reading->hists.values.at, count * sizeof(void *));
	struct hist *hist = &reading->plain;
	struct row other = { { text_cell("[other]") } };

	qsort_r(sorted, count, sizeof(void *), by_row, &job->view);
	for (size_t i = 0; i < count; i++) {
		hist_assemble(hist, 1, &sorted[i]->parts);
		job_write(job, &(struct record){ .row = &sorted[i]->row, .hist = hist });
	}
	free(sorted);
	err = err ?: generation_take_plain_hist(&job->probe, job->generation, hist);
	if (!err && hist->count) {
		run_note_overflow(job->run);
		job_write(job, &(struct record){ .row = &other, .hist = hist, .other = true });
	}
	return err;
}

static void write_count(void *context, const struct record *record)
{
	struct job *job = context;

	if (record->other)
		run_note_overflow(job->run);
	job_write(job, record);
}

static int report_counts(struct reading *reading, struct job *job, struct trace_count other)
{
	struct aggregate *aggregate = reading->aggregate;
	int err = generation_take(&job->probe, "by_key", job->generation, take_count, reading);
	size_t limit = aggregate->rows ?: SIZE_MAX;

	counts_add_many(&aggregate->counts, NULL, other.count, other.sum);
	job_mark_cut(job, limit, counts_take(&aggregate->counts, limit, write_count, job));
	return err;
}

int aggregate_report(struct aggregate *aggregate, struct job *job, struct trace_count other)
{
	struct reading reading = { aggregate, &((struct probes *)job->state)->targets };
	int err = aggregate->is_hist ? report_hists(&reading, job)
				     : report_counts(&reading, job, other);

	for (size_t i = 0; i < ARRAY_SIZE(reading.texts); i++)
		buf_free(&reading.texts[i]);
	buf_free(&reading.packed);
	dict_free(&reading.hists);
	return err;
}

void aggregate_free(struct aggregate *aggregate)
{
	strings_free(&aggregate->names);
	counts_free(&aggregate->counts);
}
