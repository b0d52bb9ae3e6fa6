// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/error.h"
#include "tools/triage/aggregate.h"

struct traffic {
	u32 pid;
	const char *disk;
	u64 bytes;
};

static const struct column columns[] = {
	COLUMN(struct traffic, pid, COL_UINT, "pid", NULL, 0),
	COLUMN(struct traffic, disk, COL_STRING, "disk", NULL, 0),
	COLUMN(struct traffic, bytes, COL_UINT, "bytes", NULL, 0, SUM),
	{},
};

static const struct view view = { .tool = "iotool", .kind = RECORD_ROW, .columns = columns };

ROW_STRUCT(traffic_row, u64 pid; const char *disk;, u64 bytes;);

static const struct row_field fields[] = {
	ROW_FIELD(struct traffic_row, pid),
	ROW_FIELD(struct traffic_row, disk),
	ROW_FIELD(struct traffic_row, bytes),
	{},
};

static int bind_to(struct record_aggregate *aggregate, const struct row_field *wanted)
{
	return aggregate_bind(aggregate, &view, ROW_LAYOUT(struct traffic_row), wanted);
}

static void add(struct record_aggregate *aggregate, u32 pid, const char *disk, u64 bytes)
{
	aggregate_add(aggregate, &view, &(struct record){ &(struct traffic){ pid, disk, bytes } });
}

TEST(binding_fails_on_an_unknown_key_or_another_type)
{
	struct record_aggregate aggregate = {};

	assert_int_equal(bind_to(&aggregate, (struct row_field[]){ { "byte" }, {} }), -EINVAL);
	assert_string_equal(error_cause(), "iotool has no number column byte, which triage reads");
	assert_int_equal(bind_to(&aggregate, (struct row_field[]){ { "disk" }, {} }), -EINVAL);
	aggregate_free(&aggregate);
}

TEST(a_group_has_the_sums_of_all_and_the_keys_of_the_largest)
{
	struct record_aggregate aggregate = {};
	VEC(const struct traffic_row) table = {};
	struct buf text = {};

	assert_int_equal(bind_to(&aggregate, fields), 0);
	add(&aggregate, 1, NULL, 2);
	add(&aggregate, 1, "sda", 5);
	add(&aggregate, 2, "sda", 4);
	add(&aggregate, 2, "sda", 3);
	add(&aggregate, 3, "sda", UNKNOWN);
	add(&aggregate, 1, "", 1);
	table.at = aggregate.rows;
	table.len = dict_len(&aggregate.index);
	for_each_ranked(row, &table, GROUP_BY(disk), bytes, NULL)
		buf_printf(&text, "[%s] pid %llu, %llu bytes, %llu/%llu; ", row->disk ?: "null",
			   row->pid, row->bytes, row->records, row->members);
	assert_buf(
		&text,
		"[sda] pid 2, 12 bytes, 4/3; [null] pid 1, 2 bytes, 1/1; [] pid 1, 1 bytes, 1/1; ");
	aggregate_free(&aggregate);
}

static bool all_matter(const struct view *of, const struct record *record)
{
	return true;
}

TEST(other_and_what_finds_no_room_are_left_out)
{
	struct record_aggregate aggregate = {};

	assert_int_equal(bind_to(&aggregate, fields), 0);
	aggregate_add(&aggregate, &view, &(struct record){ &(struct traffic){}, .other = true });
	assert_int_equal(aggregate.left_out, 1);
	for (u32 pid = 0; pid <= AGGREGATE_ROWS_MAX; pid++)
		add(&aggregate, pid, "sda", 1);
	add(&aggregate, 0, "sda", 1);
	assert_int_equal(dict_len(&aggregate.index), AGGREGATE_ROWS_MAX);
	assert_int_equal(aggregate.left_out, 2);
	aggregate.matters = all_matter;
	for (u32 pid = 0; pid <= AGGREGATE_RESERVE; pid++)
		add(&aggregate, pid, "sdb", 1);
	assert_int_equal(dict_len(&aggregate.index), AGGREGATE_ROWS_MAX + AGGREGATE_RESERVE);
	assert_int_equal(aggregate.left_out, 3);
	aggregate_free(&aggregate);
}
