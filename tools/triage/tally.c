// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/tally.h"

static struct cell read_field(const struct view *view, const struct record *record, const char *key)
{
	const struct column *column = column_named(view, key);

	return column ? cell_read(view, column, record) : (struct cell){ CELL_NULL };
}

void tally_add(struct record_tally *tally, const struct view *view, const struct record *record)
{
	const struct tally_fields *fields = tally->fields;
	struct buf *key = &tally->key;
	struct tally_row *row;

	key->len = 0;
	for (const char *const *name = fields->keys; *name; name++) {
		struct cell cell = read_field(view, record, *name);

		cell_pack(key, &cell);
	}
	if (dict_len(&tally->rows) >= TALLY_ROWS_MAX &&
	    !dict_get(&tally->rows, key->data, key->len)) {
		tally->left_out++;
		return;
	}
	row = dict_put(&tally->rows, key->data, key->len, sizeof(*row));
	row->fields = fields;
	row->packed_keys = dict_key(row);
	row->records++;
	row->members = 1;
	for (size_t i = 0; fields->sums[i]; i++) {
		struct cell cell = read_field(view, record, fields->sums[i]);

		row->sums[i] += cell.type == CELL_UINT ? cell.uint : 0;
	}
	if (record->hist) {
		row->hist = row->hist ? row->hist : mem_zalloc(sizeof(*row->hist));
		hist_merge(row->hist, record->hist);
	}
}

static struct cell key_of(const struct tally_row *row, const char *key)
{
	const char *packed = row->packed_keys;

	for (const char *const *name = row->fields->keys; *name; name++) {
		struct cell cell = cell_unpack(&packed);

		if (streq(*name, key))
			return cell;
	}
	return (struct cell){ CELL_NULL };
}

u64 number_of(const struct tally_row *row, const char *field)
{
	struct cell cell;

	if (streq(field, "records"))
		return row->records;
	for (size_t i = 0; row->fields->sums[i]; i++)
		if (streq(row->fields->sums[i], field))
			return row->sums[i];
	cell = key_of(row, field);
	return cell.type == CELL_TEXT ? 0 : cell.uint;
}

const char *text_of(const struct tally_row *row, const char *key)
{
	struct cell cell = key_of(row, key);

	return cell.type == CELL_TEXT ? cell.text.data : NULL;
}

bool text_is(const struct tally_row *row, const char *key, const char *text)
{
	const char *own = text_of(row, key);

	return own && text && streq(own, text);
}

bool text_is_among(const struct tally_row *row, const char *key, const char *const *texts)
{
	while (*texts && !text_is(row, key, *texts))
		texts++;
	return *texts;
}

struct group {
	struct tally_row row;
	u64 heaviest;
};

static void join(struct group *group, const struct tally_row *member, u64 weight)
{
	struct tally_row *row = &group->row;

	if (!row->members++ || weight > group->heaviest) {
		group->heaviest = weight;
		row->fields = member->fields;
		row->packed_keys = member->packed_keys;
		row->hist = member->hist;
	}
	row->records += member->records;
	for (size_t i = 0; i < TALLY_FIELDS_MAX; i++)
		row->sums[i] += member->sums[i];
}

static int heaviest_first(const void *left, const void *right, void *by)
{
	return COMPARE(number_of(right, by), number_of(left, by));
}

tally_row_vec tally_rank(const struct record_tally *tally, const char *const *keys, const char *by,
			 bool (*keep)(const struct tally_row *row))
{
	const struct tally_row *member;
	const struct group *group;
	tally_row_vec ranked = {};
	struct dict groups = {};
	struct buf key = {};

	dict_for_each(member, &tally->rows) {
		if (keep && !keep(member))
			continue;
		key.len = 0;
		for (const char *const *name = keys; *name; name++) {
			struct cell cell = key_of(member, *name);

			cell_pack(&key, &cell);
		}
		join(dict_put(&groups, buf_str(&key), key.len, sizeof(*group)), member,
		     number_of(member, by));
	}
	dict_for_each(group, &groups)
		vec_push(&ranked, group->row);
	if (ranked.len)
		qsort_r(ranked.at, ranked.len, sizeof(*ranked.at), heaviest_first, (void *)by);
	dict_free(&groups);
	buf_free(&key);
	return ranked;
}

void tally_free(struct record_tally *tally)
{
	const struct tally_row *row;

	dict_for_each(row, &tally->rows)
		free(row->hist);
	dict_free(&tally->rows);
	buf_free(&tally->key);
}
