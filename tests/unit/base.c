// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <stdio.h>

#include "common/base/cursor.h"
#include "common/base/dict.h"
#include "common/base/parse.h"
#include "common/sys/disk.h"
#include "common/sys/host.h"

TEST(durations_have_units_and_fractions)
{
	static const struct {
		const char *text;
		u64 ns;
	} cases[] = {
		{ "10", 10 * NS_PER_SEC },    { "2.5s", 2500 * NS_PER_MS },
		{ "500ms", 500 * NS_PER_MS }, { "5m", 300 * NS_PER_SEC },
		{ ".5h", 1800 * NS_PER_SEC }, { "7us", 7000 },
	};
	u64 ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(parse_duration(cases[i].text, &ns));
		assert_int_equal(ns, cases[i].ns);
	}
}

TEST(numbers_must_be_all_of_the_text)
{
	static const char *const bad[] = {
		"",	" 1", "1 ", "-1",  "+1",  "1x",
		"0x10", "1.", ".",  "1e3", "nan", "18446744073709551616"
	};
	u64 value;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_false(parse_u64(bad[i], &value));
		assert_false(parse_duration(bad[i], &value));
	}
	assert_false(parse_duration("18446744074s", &value));
}

TEST(numbers_survive_printing_and_parsing)
{
	for (int i = 0; i < 10000; i++) {
		u64 value = i ? random_magnitude(55) : ~0ULL, parsed;
		struct buf text = {};
		const char *at;

		buf_u64(&text, value);
		assert_true(parse_u64(buf_str(&text), &parsed) && parsed == value);
		text.len = 0;
		buf_printf(&text, "%llX-", value);
		at = buf_str(&text);
		assert_true(scan_hex(&at, &parsed) && parsed == value && *at == '-');
		buf_free(&text);
	}
}

TEST(cpu_lists_can_have_gaps)
{
	u32_vec cpus = {};

	assert_true(parse_cpu_list("0-1,8,10-11", &cpus));
	assert_int_equal(cpus.len, 5);
	assert_memory_equal(cpus.at, ((u32[]){ 0, 1, 8, 10, 11 }), 5 * sizeof(u32));
	assert_false(parse_cpu_list("3-1", &cpus) || parse_cpu_list("1,", &cpus) ||
		     parse_cpu_list("0-4000000000", &cpus));
	vec_free(&cpus);
}

TEST(partitions_are_named_as_the_kernel_names_them)
{
	char name[48];

	disk_partition_name(name, sizeof(name), "sda", 1);
	assert_string_equal(name, "sda1");
	disk_partition_name(name, sizeof(name), "nvme0n1", 2);
	assert_string_equal(name, "nvme0n1p2");
}

TEST(a_dict_agrees_with_an_array)
{
	u64 model[500] = {}, *value;
	struct dict dict = {};
	size_t present = 0;

	for (int i = 0; i < 50000; i++) {
		u32 key = (random_u64() >> 8) % ARRAY_SIZE(model);

		value = dict_get(&dict, &key, sizeof(key));
		assert_int_equal(value ? *value : 0, model[key]);
		if (value && random_u64() >> 8 & 1) {
			dict_remove(&dict, value);
			model[key] = 0;
			present--;
		} else {
			present += !value;
			*(u64 *)dict_put(&dict, &key, sizeof(key), sizeof(u64)) = model[key] =
				i + 1;
		}
	}
	assert_int_equal(dict_len(&dict), present);
	dict_for_each(value, &dict)
		assert_int_equal(*value, model[*(const u32 *)dict_key(value)]);
	dict_free(&dict);
}

TEST(a_cursor_reads_leb128_and_stops_at_its_end)
{
	struct cursor cursor = cursor_over("\xe5\x8e\x26\x78\x80", 5, 0);

	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_int_equal((s64)cursor_sleb(&cursor), -8);
	assert_false(cursor.failed);
	assert_int_equal(cursor_uleb(&cursor), 0);
	assert_true(cursor.failed);
}
