// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Counts by field, and scaled numbers. */
#include "tests/unit/unit.h"

#include "common/base/error.h"
#include "common/out/counts.h"
#include "common/record/cell.h"

struct event {
	struct event_header header;
	const char *path;
	s32 error;
};

static const struct column columns[] = {
	COLUMN(struct event, path, COL_STRING, "path", NULL, 0),
	COLUMN(struct event, error, COL_INT, "errno", NULL, 0),
	{},
};

struct seen {
	const struct view *view;
	struct dict truth;
	u64 total, last, other;
};

static void check_row(void *context, const struct record *record)
{
	struct seen *seen = context;
	u64 count = cell_read(seen->view, column_named(seen->view, "count"), record).uint;
	struct cell path = cell_read(seen->view, column_named(seen->view, "path"), record);

	seen->total += count;
	if (record->other) {
		seen->other = count;
		return;
	}
	assert_true(count <= seen->last);
	assert_int_equal(count, *(u64 *)dict_get(&seen->truth, path.text.data, path.text.size));
	seen->last = count;
}

static u64 count_random_paths(size_t bytes_max)
{
	struct view view = { .tool = "t", .kind = RECORD_EVENT, .columns = columns };
	struct seen seen = { &view, .last = ~0ULL };
	struct counts counts;
	struct buf text = {};

	assert_int_equal(counts_init(&counts, &view, "errno,path,comm", bytes_max), 0);
	for (int i = 0; i < 5000; i++) {
		text.len = 0;
		random_text(&text, 3);
		++*(u64 *)dict_put(&seen.truth, buf_str(&text), strlen(buf_str(&text)),
				   sizeof(u64));
		counts_add(&counts, &(struct record){ &(struct event){ .path = buf_str(&text),
								       .error = -1 } });
	}
	counts_take(&counts, SIZE_MAX, check_row, &seen);
	assert_int_equal(seen.total, 5000);
	assert_int_equal(counts_take(&counts, SIZE_MAX, check_row, &seen), 0);
	counts_free(&counts);
	dict_free(&seen.truth);
	buf_free(&text);
	return seen.other;
}

TEST(counts_are_exact_and_ranked_and_sum_to_the_events_when_full)
{
	assert_int_equal(count_random_paths(1 << 24), 0);
	assert_int_not_equal(count_random_paths(2000), 0);
}

TEST(counts_refuse_unknown_empty_and_repeated_fields)
{
	static const char *const lists[] = { "nothing", "path,", ",", "pid,pid" };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		struct view view = { .tool = "t", .kind = RECORD_EVENT, .columns = columns };
		struct counts counts;

		assert_int_equal(counts_init(&counts, &view, lists[i], 1), -EUSAGE);
		counts_free(&counts);
	}
}

TEST(scaled_numbers_round_as_printf_does)
{
	struct buf ours = {}, theirs = {};

	for (int i = 0; i < 5000; i++) {
		/* Odd, so that it is never a tie. */
		u64 value = random_magnitude(50) | 1;
		int decimals = (int)(random_u64() % 4);

		cell_write_scaled(&ours, value, NS_PER_MS, decimals);
		buf_printf(&theirs, "%.*Lf", decimals, (long double)value / NS_PER_MS);
		assert_buf(&ours, buf_str(&theirs));
		buf_free(&theirs);
	}
}
