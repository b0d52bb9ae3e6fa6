/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Sums a tool's records into rows, and ranks groups of rows. A row is a struct that ROW_STRUCT()
 * lays out, so this code needs only offsets, and its users name members, which the compiler checks.
 */
#pragma once

#include "common/base/dict.h"
#include "common/record/cell.h"

#define AGGREGATE_ROWS_MAX 20000
#define AGGREGATE_RESERVE 10000 /* further rows, for records that matter */

/* `members` is how many rows a group sums. A null key is 0 or NULL. */
#define ROW_STRUCT(name, keys, sums)          \
	struct name {                         \
		u64 members;                  \
		struct hist *hist;            \
		keys u64 records;             \
		sums /* each of them a u64 */ \
	}

struct row_layout {
	size_t size, hist_at, sums_at;
};

#define ROW_LAYOUT(type) \
	((struct row_layout){ sizeof(type), offsetof(type, hist), offsetof(type, records) })

/* A member of a row, which has the name of the tool's JSON key. Lists of them end with {}. */
struct row_field {
	const char *key;
	size_t offset;
	bool is_text;
};

/* clang-format off */
#define ROW_FIELD(type, member) \
	{ #member, offsetof(type, member), _Generic(((type *)0)->member, const char *: true, u64: false) }
/* clang-format on */

struct bound_field {
	struct row_field field;
	const struct column *column; /* the view's */
};

typedef bool record_test(const struct view *view, const struct record *record);

/* It owns its rows, with their texts and histograms. Adding a record may move the rows. */
struct record_aggregate {
	struct row_layout layout;
	VEC(struct bound_field) fields;
	record_test *matters; /* or NULL */
	void *rows;
	size_t capacity;
	struct dict index; /* the keys of each row, packed, in the rows' order */
	u64 left_out;	   /* [other] records, and those that came once it was full */
	struct buf key;
};

/* Fails unless the view has a column of the right type for each field. */
int aggregate_bind(struct record_aggregate *aggregate, const struct view *view,
		   struct row_layout layout, const struct row_field *fields);
/* One that was never bound keeps no rows. */
void aggregate_add(struct record_aggregate *aggregate, const struct view *view,
		   const struct record *record);
void aggregate_free(struct record_aggregate *aggregate);

/* Leaves it empty, and still bound. The result shares its fields, so it needs the next call. */
struct record_aggregate aggregate_take(struct record_aggregate *aggregate);
void aggregate_free_rows(struct record_aggregate *aggregate);
/* Roughly, on the heap. */
size_t aggregate_bytes(const struct record_aggregate *aggregate);

/* How the rows of one thing in several intervals become one. A zeroed plan sums equal rows. */
struct merge_plan {
	const struct row_field *keys; /* that tell things apart */
	void (*merge)(void *into, const void *row);
};

/* `into` starts zeroed, borrows the texts, and needs aggregate_free_rows(). */
void aggregate_merge(struct record_aggregate *into, const struct record_aggregate *from,
		     const struct merge_plan *plan);
void row_add_sums(struct row_layout layout, void *into, const void *row);

/* For rows_ranked() alone. */
struct ranking {
	struct row_layout layout;
	const struct row_field *keys;
	size_t by;
	struct dict groups;
	struct buf key;
};

void ranking_add(struct ranking *ranking, const void *row);
void *ranking_finish(struct ranking *ranking);
void ranking_free(const void *rows_address);

/* One to four members, for rows_ranked(). */
#define GROUP_BY(...) \
	((const struct row_field[]){ GROUP_BY_N(__VA_ARGS__, 4, 3, 2, 1)(__VA_ARGS__), {} })
#define GROUP_BY_N(a, b, c, d, n, ...) GROUP_BY_##n
#define GROUP_BY_1(a) ROW_FIELD(row_type_, a)
#define GROUP_BY_2(a, ...) GROUP_BY_1(a), GROUP_BY_1(__VA_ARGS__)
#define GROUP_BY_3(a, ...) GROUP_BY_1(a), GROUP_BY_2(__VA_ARGS__)
#define GROUP_BY_4(a, ...) GROUP_BY_1(a), GROUP_BY_3(__VA_ARGS__)

/*
 * Groups the rows that `keep` likes, or all if it is NULL. A group is a row with the sums of its
 * members, and the keys of the largest. Returns an array to free, with the most of the member
 * `largest` first, which ends with a zeroed row. Its texts are still the table's.
 */
#define rows_ranked(table, group_by, largest, keep)                          \
	({                                                                   \
		typedef typeof(*(table)->at) row_type_;                      \
		bool (*keep_)(row_type_ *) = (keep);                         \
		struct ranking ranking_ = { ROW_LAYOUT(row_type_), group_by, \
					    offsetof(row_type_, largest) };  \
                                                                             \
		vec_for_each(each_, table)                                   \
			if (!keep_ || keep_(each_))                          \
				ranking_add(&ranking_, each_);               \
		(row_type_ *)ranking_finish(&ranking_);                      \
	})

/* The groups last until the loop is left. */
#define for_each_ranked(row, table, ...)                                               \
	for (typeof(*(table)->at) *row##s_                                             \
	     __attribute__((cleanup(ranking_free))) = rows_ranked(table, __VA_ARGS__), \
	     *row = row##s_;                                                           \
	     row->members; row++)

/* The first group, by value. It is zeroed if there is none. */
#define largest_group(table, ...)                                                               \
	({                                                                                      \
		typeof(*(table)->at) *rows_ = rows_ranked(table, __VA_ARGS__), first_ = *rows_; \
                                                                                                \
		ranking_free(&rows_);                                                           \
		first_;                                                                         \
	})

#define rows_total(table, member)                \
	({                                       \
		u64 total_ = 0;                  \
                                                 \
		vec_for_each(each_, table)       \
			total_ += each_->member; \
		total_;                          \
	})

/* A list of texts, which ends with NULL. */
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A null text is equal to nothing. */
bool text_is(const char *text, const char *other);
bool text_is_among(const char *text, const char *const *others);
