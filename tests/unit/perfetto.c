// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The sink's bounds. tests/live/formats.bats has Perfetto itself read what it writes. */
#include "tests/unit/unit.h"

#include <stdio.h>

#include "common/out/perfetto_state.h"

static struct perfetto *open_trace(struct output *output)
{
	*output = (struct output){};
	output_choose(output, &(struct output_options){ .format = FORMAT_PERFETTO });
	output_start(output, NULL, 0);
	return perfetto_of(output);
}

TEST(a_trace_of_ever_new_threads_and_stacks_keeps_few_of_them)
{
	const struct view view = { "t", .kind = RECORD_STACK, .unit = UNIT_NS, .timed = true };
	struct output output;
	struct perfetto *trace = open_trace(&output);
	u64 symbol = perfetto_kernel_symbol(trace, "held by 7");

	for (u32 i = 1; i <= 40000; i++) {
		char name[16];
		const struct frame *frame = &(struct frame){ name };
		struct stack stack = { { i, i, name, .user = { &frame, 1 } }, .value = 1 };

		snprintf(name, sizeof(name), "f%u", i);
		output_record(&output, &view, &(struct record){ .stack = &stack, .time = 10 + i });
		output.stream.pending.len = 0;
	}
	assert_in_range(dict_len(&trace->interned), 1, 70000);
	assert_in_range(dict_len(&trace->threads), 1, 32768);
	assert_in_range(dict_len(&trace->tracks), 1, 32768);
	assert_int_equal(perfetto_kernel_symbol(trace, "held by 7"), symbol);
	output_close(&output);
}

TEST(slices_share_a_track_unless_they_overlap_and_too_many_are_counted)
{
	struct output output;
	struct perfetto *trace = open_trace(&output);

	for (u64 i = 1; i <= 100; i++)
		perfetto_lost(trace, i, i + 1, "in a row");
	assert_int_equal(trace->nr_lanes, 1);
	for (u64 i = 0; i < 1030; i++)
		perfetto_lost(trace, 200 + i, 5000 + i, "all at once");
	assert_int_equal(trace->nr_lanes, 1024);
	assert_int_equal(trace->crowded_out, 6);
	output_close(&output);
}
