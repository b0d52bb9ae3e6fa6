/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One column of one row, and the ways of writing a value that several formats share. */
#pragma once

#include "common/base/buf.h"
#include "common/record/schema.h"

struct cell {
	enum {
		CELL_NULL,
		CELL_UINT,
		CELL_HEX,
		CELL_INT,
		CELL_REAL,
		CELL_BOOL,
		CELL_TEXT,
		CELL_WORDS
	} type;
	union {
		u64 uint;
		s64 sint;
		double real;
		struct words text;
	};
};

bool column_is_on(const struct view *view, const struct column *column);
struct cell cell_read(const struct view *view, const struct column *column,
		      const struct record *record);
/* An event's pid, tid and comm, which have no columns of their own. */
extern const struct column event_header_columns[];
/* The column with this JSON key, or NULL. */
const struct column *column_named(const struct view *view, const char *key);
/* Orders rows by each column in turn. */
int rows_compare(const struct view *view, const void *left, const void *right);

/* The value, not yet escaped. Words are quoted as for a shell; null is nothing. */
void cell_write(struct buf *out, const struct cell *cell);
/* Appends the cell to a dict's key, and reads one back; its text then lies in the key. */
void cell_pack(struct buf *key, const struct cell *cell);
struct cell cell_unpack(const char **key);
/* Takes the next word from the front. */
bool cell_words_next(struct words *rest, struct words *word);

/* value / per, rounded to at most 9 decimals. */
void cell_write_scaled(struct buf *out, u64 value, u64 per, int decimals);
/* RFC 3339 in UTC, and local HH:MM:SS, from nanoseconds since the epoch. */
void cell_write_time(struct buf *out, u64 realtime);
void cell_write_clock(struct buf *out, u64 realtime);
/* Three digits and a unit: "10.2 ms", "4.00 KiB", "57 samples". */
void cell_write_amount(struct buf *out, u64 value, enum unit unit);

struct percentile {
	const char *name;
	u32 permille;
};

extern const struct percentile cell_percentiles[4];
