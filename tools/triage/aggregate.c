// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/aggregate.h"

#include "common/base/error.h"

#define NUMBER_AT(row, offset) (*(u64 *)((char *)(row) + (offset)))
#define TEXT_AT(row, offset) (*(const char **)((char *)(row) + (offset)))
#define MEMBERS(row) NUMBER_AT(row, 0)
#define ENTRY_BYTES 80 /* of a dict, beside the key */

static bool column_fits(const struct column *column, const struct row_field *field)
{
	if (field->is_text)
		return column->type == COL_CHARS || column->type == COL_STRING ||
		       column->type == COL_ERROR;
	return column->type == COL_UINT || column->type == COL_BOOL;
}

int aggregate_bind(struct record_aggregate *aggregate, const struct view *view,
		   struct row_layout layout, const struct row_field *fields)
{
	aggregate->layout = layout;
	for (const struct row_field *field = fields; field->key; field++) {
		const struct column *column = column_named(view, field->key);

		if (!column || !column_fits(column, field))
			return fail(EINVAL, "%s has no %s column %s, which triage reads",
				    view->tool, field->is_text ? "text" : "number", field->key);
		vec_push(&aggregate->fields, (struct bound_field){ *field, column });
	}
	return 0;
}

static bool is_sum(const struct record_aggregate *aggregate, const struct bound_field *bound)
{
	return bound->field.offset > aggregate->layout.sums_at;
}

static void *row_at(const struct record_aggregate *aggregate, size_t index)
{
	return (char *)aggregate->rows + index * aggregate->layout.size;
}

static struct hist **hist_of(const struct record_aggregate *aggregate, void *row)
{
	return (struct hist **)((char *)row + aggregate->layout.hist_at);
}

/* A zeroed one, for `key`. */
static void *append_row(struct record_aggregate *aggregate)
{
	const void *entry = dict_put(&aggregate->index, aggregate->key.data, aggregate->key.len, 0);

	aggregate->rows = vec_grow(aggregate->rows, &aggregate->capacity,
				   dict_len(&aggregate->index), aggregate->layout.size);
	return memset(row_at(aggregate, dict_index(entry)), 0, aggregate->layout.size);
}

static void add_hist(const struct record_aggregate *aggregate, void *row, const struct hist *more)
{
	struct hist **hist = hist_of(aggregate, row);

	if (!more)
		return;
	*hist = *hist ?: mem_zalloc(sizeof(**hist));
	hist_merge(*hist, more);
}

/* The row's texts lie in the index's copy of the key, which never moves. */
static void *add_row(struct record_aggregate *aggregate)
{
	void *row = append_row(aggregate);
	const char *packed = dict_key(*vec_last(&aggregate->index.values));

	MEMBERS(row) = 1;
	vec_for_each(bound, &aggregate->fields) {
		struct cell cell;

		if (is_sum(aggregate, bound))
			continue;
		cell = cell_unpack(&packed);
		if (cell.type == CELL_TEXT)
			TEXT_AT(row, bound->field.offset) = cell.text.data;
		else if (cell.type != CELL_NULL)
			NUMBER_AT(row, bound->field.offset) = cell.uint;
	}
	return row;
}

/* NULL if it would be a new one, and there is no room. */
static void *row_for(struct record_aggregate *aggregate, const struct view *view,
		     const struct record *record)
{
	size_t rows = dict_len(&aggregate->index);
	const void *entry;

	aggregate->key.len = 0;
	vec_for_each(bound, &aggregate->fields) {
		struct cell cell;

		if (is_sum(aggregate, bound))
			continue;
		cell = cell_read(view, bound->column, record);
		cell_pack(&aggregate->key, &cell);
	}
	entry = dict_get(&aggregate->index, aggregate->key.data, aggregate->key.len);
	if (entry)
		return row_at(aggregate, dict_index(entry));
	if (rows >= AGGREGATE_ROWS_MAX &&
	    (rows >= AGGREGATE_ROWS_MAX + AGGREGATE_RESERVE || !aggregate->matters ||
	     !aggregate->matters(view, record)))
		return NULL;
	return add_row(aggregate);
}

void aggregate_add(struct record_aggregate *aggregate, const struct view *view,
		   const struct record *record)
{
	void *row;

	if (!record->other && !aggregate->fields.len)
		return;
	row = record->other ? NULL : row_for(aggregate, view, record);
	if (!row) {
		aggregate->left_out++;
		return;
	}
	NUMBER_AT(row, aggregate->layout.sums_at)++;
	vec_for_each(bound, &aggregate->fields) {
		struct cell cell;

		if (!is_sum(aggregate, bound))
			continue;
		cell = cell_read(view, bound->column, record);
		NUMBER_AT(row, bound->field.offset) += cell.type == CELL_UINT ? cell.uint : 0;
	}
	add_hist(aggregate, row, record->hist);
}

struct record_aggregate aggregate_take(struct record_aggregate *aggregate)
{
	struct record_aggregate taken = *aggregate;

	*aggregate = (struct record_aggregate){ taken.layout, taken.fields, taken.matters };
	return taken;
}

void aggregate_free_rows(struct record_aggregate *aggregate)
{
	for (size_t i = 0; i < dict_len(&aggregate->index); i++)
		free(*hist_of(aggregate, row_at(aggregate, i)));
	free(aggregate->rows);
	dict_free(&aggregate->index);
	buf_free(&aggregate->key);
}

void aggregate_free(struct record_aggregate *aggregate)
{
	aggregate_free_rows(aggregate);
	vec_free(&aggregate->fields);
}

size_t aggregate_bytes(const struct record_aggregate *aggregate)
{
	size_t bytes = aggregate->capacity * aggregate->layout.size;
	const void *entry;

	dict_for_each(entry, &aggregate->index)
		bytes += ENTRY_BYTES + dict_key_size(entry) +
			 (*hist_of(aggregate, row_at(aggregate, dict_index(entry)))
				  ? sizeof(struct hist)
				  : 0);
	return bytes;
}

static void pack_keys(struct buf *key, const struct row_field *fields, const void *row)
{
	key->len = 0;
	for (const struct row_field *field = fields; field->key; field++) {
		const char *text = field->is_text ? TEXT_AT(row, field->offset) : NULL;

		buf_putc(key, text ? 't' : 'n');
		if (text)
			buf_add(key, text, strlen(text) + 1);
		else if (!field->is_text)
			buf_add(key, &NUMBER_AT(row, field->offset), sizeof(u64));
	}
}

void row_add_sums(struct row_layout layout, void *into, const void *row)
{
	for (size_t at = layout.sums_at; at < layout.size; at += sizeof(u64))
		NUMBER_AT(into, at) += NUMBER_AT(row, at);
}

void aggregate_merge(struct record_aggregate *into, const struct record_aggregate *from,
		     const struct merge_plan *plan)
{
	const void *entry, *known;

	dict_for_each(entry, &from->index) {
		void *row = row_at(from, dict_index(entry)), *merged;

		into->layout = from->layout;
		into->key.len = 0;
		if (plan->keys)
			pack_keys(&into->key, plan->keys, row);
		else
			buf_add(&into->key, dict_key(entry), dict_key_size(entry));
		known = dict_get(&into->index, into->key.data, into->key.len);
		merged = known ? row_at(into, dict_index(known)) : append_row(into);
		if (!known) {
			memcpy(merged, row, into->layout.size);
			*hist_of(into, merged) = NULL;
		} else if (plan->merge) {
			plan->merge(merged, row);
		} else {
			row_add_sums(into->layout, merged, row);
		}
		add_hist(into, merged, *hist_of(from, row));
	}
}

struct group {
	u64 largest;
	u64 row[];
};

static struct group *group_for(struct ranking *ranking, const void *row)
{
	struct buf *key = &ranking->key;

	pack_keys(key, ranking->keys, row);
	return dict_put(&ranking->groups, key->data, key->len,
			sizeof(struct group) + ranking->layout.size);
}

void ranking_add(struct ranking *ranking, const void *row)
{
	const struct row_layout *layout = &ranking->layout;
	struct group *group = group_for(ranking, row);
	u64 weight = NUMBER_AT(row, ranking->by), members = MEMBERS(group->row);

	if (!members || weight > group->largest) {
		group->largest = weight;
		memcpy(group->row, row, layout->sums_at);
	}
	MEMBERS(group->row) = members + 1;
	row_add_sums(*layout, group->row, row);
}

static int largest_first(const void *left, const void *right, void *by)
{
	return COMPARE(NUMBER_AT(right, *(size_t *)by), NUMBER_AT(left, *(size_t *)by));
}

void *ranking_finish(struct ranking *ranking)
{
	size_t size = ranking->layout.size, count = dict_len(&ranking->groups);
	char *rows = mem_zalloc((count + 1) * size);
	const struct group *group;

	dict_for_each(group, &ranking->groups)
		memcpy(rows + dict_index(group) * size, group->row, size);
	qsort_r(rows, count, size, largest_first, &ranking->by);
	dict_free(&ranking->groups);
	buf_free(&ranking->key);
	return rows;
}

void ranking_free(const void *rows_address)
{
	free(*(void *const *)rows_address);
}

bool text_is(const char *text, const char *other)
{
	return text && other && streq(text, other);
}

bool text_is_among(const char *text, const char *const *others)
{
	while (*others && !text_is(text, *others))
		others++;
	return *others;
}
