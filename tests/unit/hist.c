// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/hist.h"

static const u32 scales[] = { 1, 1024, NS_PER_US, NS_PER_MS };

TEST(a_value_lies_in_its_bucket_and_in_its_text_row)
{
	for (size_t i = 0; i < 200000; i++) {
		u32 scale = scales[i % ARRAY_SIZE(scales)];
		u64 value = random_magnitude(50), units = value / scale;
		u32 bucket = hist_bucket(value, scale);

		assert_in_range(value, hist_bucket_low(bucket, scale),
				hist_bucket_low(bucket + 1, scale) - 1);
		assert_int_equal(hist_bucket_row(bucket, scale),
				 units ? 63 - __builtin_clzll(units) : 0);
	}
	assert_int_equal(hist_bucket(~0ULL, NS_PER_US), HIST_BUCKETS - 1);
}

TEST(only_a_power_of_two_of_units_is_on_an_edge)
{
	for (size_t i = 0; i < ARRAY_SIZE(scales) * 30 * 3; i++) {
		struct hist hist = { .scale = scales[i / 90] };
		u64 value = (2ULL << i / 3 % 30) * hist.scale + i % 3 - 1;
		u32 bucket = hist_bucket(value, hist.scale);
		struct hist_octave octave = { .on_edge = !(bucket % HIST_STEPS) &&
							 hist_is_on_edge(value, hist.scale) };

		octave.counts[bucket % HIST_STEPS] = 1;
		hist_merge_octave(&hist, bucket / HIST_STEPS, &octave);
		assert_int_equal(hist_count_on_edge(&hist, bucket), i % 3 == 1);
	}
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

TEST(percentiles_are_within_5_percent_and_totals_exact)
{
	for (size_t round = 0; round < 200; round++) {
		struct hist hist = { .scale = scales[round % ARRAY_SIZE(scales)] };
		u64 values[1000], sum = 0;

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			u64 value = values[i] = 100 + random_magnitude(10 + round % 30);
			u32 bucket = hist_bucket(value, hist.scale);
			struct hist_octave octave = { .sum = value, .max = value };

			octave.counts[bucket % HIST_STEPS] = 1;
			hist_merge_octave(&hist, bucket / HIST_STEPS, &octave);
			sum += value;
		}
		qsort(values, ARRAY_SIZE(values), sizeof(u64), compare_values);
		assert_true(hist.count == 1000 && hist.sum == sum && hist.max == values[999]);
		for (u32 permille = 1; permille <= 1000; permille += 37)
			assert_in_range(hist_percentile(&hist, permille),
					values[permille - 1] * 95 / 100,
					values[permille - 1] * 105 / 100);
	}
}
