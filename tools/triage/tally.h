/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A tool's records, summed over the whole run by some of their JSON keys. */
#pragma once

#include "common/base/dict.h"
#include "common/out/cell.h"

#define TALLY_FIELDS_MAX 14
#define TALLY_ROWS_MAX 20000

/* Every list of texts here ends with NULL. */
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define NO_KEYS ((const char *const[]){ NULL })
struct tally_fields {
	const char *keys[TALLY_FIELDS_MAX], *sums[TALLY_FIELDS_MAX];
};

struct tally_row {
	const struct tally_fields *fields;
	u64 records;
	u64 members; /* of a group: how many rows it sums. Its other keys are the heaviest's */
	u64 sums[TALLY_FIELDS_MAX];
	struct hist *hist;
	const char *packed_keys;
};

typedef VEC(struct tally_row) tally_row_vec;

struct record_tally {
	const struct tally_fields *fields;
	struct dict rows;
	u64 left_out; /* records that came once it was full */
	struct buf key;
};

void tally_add(struct record_tally *tally, const struct view *view, const struct record *record);
/* Sums the rows that `keep` likes, or all, by some of their keys. The most of `by` come first. */
tally_row_vec tally_rank(const struct record_tally *tally, const char *const *keys, const char *by,
			 bool (*keep)(const struct tally_row *row));
void tally_free(struct record_tally *tally);

/* A key, a sum, or "records". Null is 0 and NULL. */
u64 number_of(const struct tally_row *row, const char *field);
const char *text_of(const struct tally_row *row, const char *key);
bool text_is(const struct tally_row *row, const char *key, const char *text);
bool text_is_among(const struct tally_row *row, const char *key, const char *const *texts);
