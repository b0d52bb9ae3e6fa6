// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/counts.h"

#include <ctype.h>

#include "common/base/error.h"
#include "common/record/cell.h"

#define BYTES_PER_KEY 64
#define WIDTH_MAX 48

struct row {
	struct count totals;
	struct cell cells[COUNTS_FIELDS_MAX];
};

static int refuse_field(const struct view *events, const char *name)
{
	struct buf choices = {};
	int err;

	for (const struct column *column = event_header_columns; column->key; column++)
		buf_join(&choices, ", ", column->key);
	column_for_each(column, events)
		if (column->key)
			buf_join(&choices, ", ", column->key);
	err = with_fix(fail(EUSAGE, "%s has no field '%s' to count by", events->tool, name),
		       "choose from: %s", buf_str(&choices));
	buf_free(&choices);
	return err;
}

static int add_field(struct counts *counts, const char *name)
{
	const struct column *column = column_named(&counts->events, name);

	if (!column)
		return refuse_field(&counts->events, name);
	for (size_t i = 0; i < counts->nr_fields; i++)
		if (streq(counts->fields[i].key, name))
			return fail(EUSAGE, "--count-by has %s twice", name);
	if (counts->nr_fields == COUNTS_FIELDS_MAX)
		return fail(EUSAGE, "--count-by takes at most %d fields", COUNTS_FIELDS_MAX);
	counts->fields[counts->nr_fields++] = *column;
	return 0;
}

static struct column *key_columns(struct counts *counts)
{
	return counts->columns + 1;
}

static void lay_out(struct counts *counts, struct view *view)
{
	view->kind = RECORD_ROW;
	view->columns = counts->columns;
	view->with_stacks = false;
	counts->columns[0] = (struct column)COLUMN(struct row, totals.count, COL_UINT, "count",
						   "COUNT", 10, SUM);
	for (size_t i = 0; i < counts->nr_fields; i++) {
		const char *key = counts->fields[i].key;
		struct column *column = &key_columns(counts)[i];

		for (size_t at = 0; key[at] && at + 1 < sizeof(counts->titles[i]); at++)
			counts->titles[i][at] = (char)toupper(key[at]);
		*column = (struct column)COLUMN(struct row, cells[0], COL_CELL, key,
						counts->titles[i], 0);
		column->offset += i * sizeof(struct cell);
	}
}

int counts_init(struct counts *counts, struct view *view, const char *fields, size_t bytes_max)
{
	char *list = str_dup(fields), *rest = list;
	int err = 0;

	*counts = (struct counts){ .events = *view, .bytes_max = bytes_max };
	for (const char *name; !err && (name = strsep(&rest, ","));)
		err = add_field(counts, name);
	free(list);
	lay_out(counts, view);
	return err;
}

static struct row unpack(const struct counts *counts, const struct count *count)
{
	const char *key = dict_key(count);
	struct row row = { *count };

	for (size_t i = 0; i < counts->nr_fields; i++)
		row.cells[i] = cell_unpack(&key);
	return row;
}

static struct count *count_of(struct counts *counts, const struct record *event)
{
	struct buf *key = &counts->key;
	struct count *count;

	key->len = 0;
	for (size_t i = 0; i < counts->nr_fields; i++) {
		struct cell cell = cell_read(&counts->events, &counts->fields[i], event);

		cell_pack(key, &cell);
	}
	count = dict_get(&counts->by_key, buf_str(key), key->len);
	if (!count && counts->bytes < counts->bytes_max) {
		count = dict_put(&counts->by_key, key->data, key->len, sizeof(*count));
		counts->bytes += key->len + BYTES_PER_KEY;
	}
	return count ?: &counts->other;
}

void counts_add(struct counts *counts, const struct record *event)
{
	count_of(counts, event)->count++;
}

static int largest_first(const void *left, const void *right)
{
	const struct count *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->count, a->count) ?: COMPARE(dict_index(a), dict_index(b));
}

static void fit_columns(struct counts *counts, void *const *sorted, size_t nr_rows)
{
	struct column *columns = key_columns(counts);
	struct buf *text = &counts->key;

	for (size_t i = 0; i < counts->nr_fields; i++)
		columns[i].width = -(int)strlen(columns[i].title);
	for (size_t at = 0; at < nr_rows; at++) {
		struct row row = unpack(counts, sorted[at]);

		for (size_t i = 0; i < counts->nr_fields; i++) {
			text->len = 0;
			cell_write(text, &row.cells[i]);
			columns[i].width = MIN(columns[i].width, -(int)MIN(text->len, WIDTH_MAX));
		}
	}
}

size_t counts_take(struct counts *counts, size_t limit,
		   void (*emit)(void *context, const struct record *record), void *context)
{
	size_t nr_rows = dict_len(&counts->by_key);
	void **sorted = dict_sorted(&counts->by_key, largest_first);
	struct row row;

	fit_columns(counts, sorted, MIN(nr_rows, limit));
	for (size_t i = 0; i < MIN(nr_rows, limit); i++) {
		row = unpack(counts, sorted[i]);
		emit(context, &(struct record){ .row = &row });
	}
	if (counts->other.count) {
		row = (struct row){ counts->other,
				    { { CELL_TEXT, .text = { "[other]", strlen("[other]") } } } };
		emit(context, &(struct record){ .row = &row, .other = true });
	}
	free(sorted);
	dict_free(&counts->by_key);
	counts->bytes = 0;
	counts->other = (struct count){};
	return nr_rows;
}

void counts_free(struct counts *counts)
{
	dict_free(&counts->by_key);
	buf_free(&counts->key);
}
