/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counts events by some of their fields, and gives a table of the counts. */
#pragma once

#include "common/base/buf.h"
#include "common/base/dict.h"
#include "common/record/schema.h"

#define COUNTS_FIELDS_MAX 16

struct counts {
	struct view events;
	struct column fields[COUNTS_FIELDS_MAX];
	struct column columns[COUNTS_FIELDS_MAX + 2]; /* of the table */
	char titles[COUNTS_FIELDS_MAX][32];
	size_t nr_fields;
	struct dict by_key;
	size_t bytes, bytes_max;
	struct count {
		u64 count;
	} other;
	struct buf key;
};

/* Turns a view of events into the table's. `fields` has commas between them. */
int counts_init(struct counts *counts, struct view *view, const char *fields, size_t bytes_max);
/* Past `bytes_max`, new values are counted together, as [other]. */
void counts_add(struct counts *counts, const struct record *event);
/*
 * Passes on the `limit` largest counts and [other], and starts from zero. Returns how many there
 * were.
 */
size_t counts_take(struct counts *counts, size_t limit,
		   void (*emit)(void *context, const struct record *record), void *context);
void counts_free(struct counts *counts);
