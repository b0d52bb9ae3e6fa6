// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Keys that differ only by shard, attach point or bytes that are not shown are merged here. */
#include "tools/probe/lib/aggregate.h"

#include <stdint.h>

#include "common/loader/generation.h"
#include "common/run/stacks.h"

#define KEY_WIDTH_MAX 48

/* A row or a histogram. Its cells point into its key in the dict. */
struct group {
	struct aggregate_row row;
	struct trace_stacks stacks; /* once they are resolved */
	struct trace_count count;
	s64 rank;
	u32 measure;
	hist_parts parts;
};

struct reading {
	struct trace_aggregate *aggregate;
	struct job *job;
	struct {
		struct expr_record record;
		u8 data[TRACE_KEY_SIZE_MAX];
	} key;
	struct buf texts[EXPR_ITEMS_MAX], packed;
	struct dict resolved; /* by ids, as a copied stack's can be looked up only once */
	struct dict hists;
	struct hist hist;
};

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

static void read_cells(struct reading *reading, struct cell *cells)
{
	const struct expr_record *record = &reading->key.record;
	struct trace_aggregate *aggregate = reading->aggregate;
	struct fetched fetched = programs_fetched(aggregate->programs, record, 0);
	const char *function =
		PART_STATE(reading->job, probes)->points.list.at[record->point_id].name;

	for (size_t i = 0; i < aggregate->nr_keys; i++)
		reading->texts[i].len = 0;
	if (aggregate->by_message) {
		fetched_write_message(&fetched, reading->texts);
		cells[0] = text_cell(function);
		cells[1] = text_cell(buf_str(reading->texts));
		return;
	}
	for (size_t i = 0; i < MIN(aggregate->nr_keys, fetched.program->items.len); i++)
		cells[i] = item_cell(&fetched, i, function, &reading->texts[i]);
}

static bool resolve_stacks(struct reading *reading, struct trace_stacks *stacks, u64 hits)
{
	struct stack_owner *owner;

	memcpy(stacks,
	       reading->key.data + reading->aggregate->config->key_data_size - sizeof(*stacks),
	       sizeof(*stacks));
	owner = dict_get(&reading->resolved, stacks, sizeof(*stacks));
	if (!owner) {
		struct stack_owner found = { .user = stacks->user, .kernel = stacks->kernel };

		if (!job_resolve_stack(reading->job, &found, hits))
			return false;
		owner = dict_put(&reading->resolved, stacks, sizeof(*stacks), sizeof(*owner));
		*owner = found;
	}
	*stacks = (struct trace_stacks){ owner->user, owner->kernel };
	return true;
}

/* NULL if its stack was lost, which is counted. */
static struct group *group_of(struct reading *reading, struct dict *groups, const void *key,
			      u64 hits)
{
	struct trace_aggregate *aggregate = reading->aggregate;
	struct cell cells[EXPR_ITEMS_MAX] = {};
	struct trace_stacks stacks = {};
	struct group *group;
	const char *packed;
	u32 measure;

	memcpy((char *)&reading->key + offsetof(struct expr_record, slot), key,
	       aggregate->key_size);
	measure = reading->key.record.slot.octave / HIST_OCTAVES;
	if (reading->job->view.with_stacks && !resolve_stacks(reading, &stacks, hits))
		return NULL;
	read_cells(reading, cells);
	reading->packed.len = 0;
	for (size_t i = 0; i < aggregate->nr_keys; i++)
		cell_pack(&reading->packed, &cells[i]);
	buf_add(&reading->packed, &stacks, sizeof(stacks));
	buf_add(&reading->packed, &measure, sizeof(measure));
	group = dict_put(groups, reading->packed.data, reading->packed.len, sizeof(*group));
	packed = dict_key(group);
	for (size_t i = 0; i < aggregate->nr_keys; i++)
		group->row.keys[i] = cell_unpack(&packed);
	group->stacks = stacks;
	group->measure = measure;
	return group;
}

static void take_count(void *context, const void *key, const void *value)
{
	struct reading *reading = context;
	const struct trace_config *config = reading->aggregate->config;
	struct trace_count count = {};
	struct group *group;

	memcpy(&count, value, trace_count_size(config));
	group = group_of(reading, &reading->aggregate->groups, key, count.count);
	if (!group)
		return;
	group->count.count += count.count;
	for (u32 i = 0; i < config->nr_statistics; i++) {
		struct trace_statistic *all = &group->count.statistics[i];
		u64 more = count.statistics[i].value;

		all->value = measure_is_extreme(config->kinds[i]) ? MAX(all->value, more)
								  : all->value + more;
		all->count += count.statistics[i].count;
	}
}

static void take_octave(void *context, const void *key, const void *value)
{
	struct reading *reading = context;
	const struct hist_octave *octave = value;
	struct group *group;
	u64 hits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(octave->counts); i++)
		hits += octave->counts[i];
	group = group_of(reading, &reading->hists, key, hits);
	if (!group)
		return;
	group->rank += (s64)octave->sum;
	group->row.of = text_cell(reading->aggregate->measures.at[group->measure]);
	vec_push(&group->parts,
		 (struct hist_part){ reading->key.record.slot.octave % HIST_OCTAVES, *octave });
}

/* A stack's value is for the formats that hold only stacks. */
static void write_group(struct job *job, const struct group *group, struct record record, u64 value)
{
	record.row = &group->row;
	if (record.other)
		job_note_overflow(job);
	if (job->view.with_stacks)
		job_write_merged_stack(job, record,
				       &(struct stack_owner){ .user = group->stacks.user,
							      .kernel = group->stacks.kernel },
				       (struct stack_total){ value, record.hist
									    ? record.hist->count
									    : group->row.count });
	else
		job_write(job, &record);
}

/* Stacks are many, so the largest goes last, where it stays on the screen. */
static int by_keys(const void *left, const void *right, void *context)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;
	const struct view *view = context;

	return COMPARE(a->measure, b->measure) ?: (view->with_stacks ? COMPARE(a->rank, b->rank) : 0) ?: rows_compare(view, &a->row, &b->row);
}

static int report_hists(struct reading *reading, struct job *job)
{
	int err = generation_take(&job->object, MAP_hists_by_key, job->generation, take_octave,
				  reading);
	size_t count = dict_len(&reading->hists);
	struct group **sorted = mem_dup(reading->hists.values.at, count * sizeof(void *));
	struct group other = {
		.row = { .keys = { text_cell("[other]") },
			 .of = text_cell(reading->aggregate->measures
						 .at[reading->aggregate->config->nr_statistics]) }
	};
	struct hist *hist = &reading->hist;

	qsort_r(sorted, count, sizeof(void *), by_keys, &job->view);
	for (size_t i = 0; i < count; i++) {
		hist_assemble(hist, 1, &sorted[i]->parts);
		write_group(job, sorted[i], (struct record){ .hist = hist }, hist->sum);
	}
	free(sorted);
	err = err ?: generation_take_plain_hist(&job->object, job->generation, hist);
	if (!err && hist->count)
		write_group(job, &other, (struct record){ .hist = hist, .other = true }, hist->sum);
	return err;
}

/* The first statistic ranks the rows. Each CPU has its own [other], so that has no extremes. */
static void finish_row(const struct trace_config *config, struct group *group, bool is_other)
{
	group->row.count = group->count.count;
	for (u32 i = config->nr_statistics; i--;) {
		struct trace_statistic statistic = group->count.statistics[i];
		struct cell *cell = &group->row.statistics[i];
		u8 kind = config->kinds[i];

		*cell = (struct cell){ CELL_INT, .uint = measure_order(kind, statistic.value) };
		group->rank = kind == MEASURE_MIN ? ~cell->sint : cell->sint;
		if (kind != MEASURE_SUM &&
		    (!statistic.count || (is_other && measure_is_extreme(kind)))) {
			*cell = (struct cell){};
			group->rank = INT64_MIN;
		} else if (kind == MEASURE_MEAN) {
			group->rank /= (s64)statistic.count;
			*cell = (struct cell){ CELL_REAL, .real = (double)cell->sint /
								  (double)statistic.count };
		}
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(b->row.count, a->row.count) ?: COMPARE(dict_index(a), dict_index(b));
}

static void fit_columns(struct reading *reading, struct group *const *sorted, size_t count)
{
	struct trace_aggregate *aggregate = reading->aggregate;
	struct column *columns = aggregate->table_columns + 1 + aggregate->config->nr_statistics;

	for (size_t i = 0; i < aggregate->nr_keys; i++) {
		columns[i].width = -(int)strlen(columns[i].title);
		for (size_t at = 0; at < count; at++) {
			reading->packed.len = 0;
			cell_write(&reading->packed, &sorted[at]->row.keys[i]);
			columns[i].width = MIN(columns[i].width,
					       -(int)MIN(reading->packed.len, KEY_WIDTH_MAX));
		}
	}
}

static void add_row(struct reading *reading, const struct group *group, bool is_other)
{
	const struct trace_config *config = reading->aggregate->config;
	bool has_sum = config->nr_statistics && config->kinds[0] == MEASURE_SUM;

	if (reading->job->view.has_extra_table)
		vec_push(&reading->aggregate->table, group->row);
	else
		write_group(reading->job, group, (struct record){ .other = is_other },
			    has_sum ? (u64)MAX(group->rank, 0) : group->row.count);
}

static int report_table(struct reading *reading, struct job *job,
			const struct trace_count *overflow)
{
	struct trace_aggregate *aggregate = reading->aggregate;
	int err = generation_take(&job->object, MAP_by_key, job->generation, take_count, reading);
	size_t count = dict_len(&aggregate->groups), limit = aggregate->rows ?: SIZE_MAX;
	struct group other = { .row.keys = { text_cell("[other]") }, .count = *overflow }, *group,
		     **sorted;

	dict_for_each(group, &aggregate->groups)
		finish_row(aggregate->config, group, false);
	sorted = (struct group **)dict_sorted(&aggregate->groups, largest_first);
	fit_columns(reading, sorted, MIN(count, limit));
	for (size_t i = 0; i < MIN(count, limit); i++)
		add_row(reading, sorted[i], false);
	finish_row(aggregate->config, &other, true);
	if (overflow->count)
		add_row(reading, &other, true);
	job_mark_truncated(job, limit, count);
	free(sorted);
	return err;
}

int trace_aggregate_report(struct trace_aggregate *aggregate, struct job *job,
			   const struct trace_count *other)
{
	const struct trace_config *config = aggregate->config;
	struct reading reading = { aggregate, job };
	int err = config->nr_measures > config->nr_statistics ? report_hists(&reading, job) : 0;

	dict_free(&aggregate->groups);
	aggregate->table.len = 0;
	if (!err && config->has_table)
		err = report_table(&reading, job, other);
	for (size_t i = 0; i < ARRAY_SIZE(reading.texts); i++)
		buf_free(&reading.texts[i]);
	buf_free(&reading.packed);
	dict_free(&reading.hists);
	dict_free(&reading.resolved);
	return err;
}

void trace_aggregate_extra_table(struct trace_aggregate *aggregate, struct job *job)
{
	job_write_extra_table(job, aggregate->table_columns, aggregate->table.at,
			      aggregate->table.len, sizeof(*aggregate->table.at));
	job->records += aggregate->table.len;
}

void trace_aggregate_free(struct trace_aggregate *aggregate)
{
	buf_free(&aggregate->keys);
	strings_free(&aggregate->measures);
	strings_free(&aggregate->names);
	vec_free(&aggregate->table);
	dict_free(&aggregate->groups);
}
