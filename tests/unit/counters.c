// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/sys/counter_table.h"

TEST(each_layout_of_counters_in_proc_is_read)
{
	struct dict table = {};

	counter_table_parse(
		&table, "cpu  1 2 3\n 259       0 nvme0n1 10 20\n  eth0:123 4\nMemTotal:   16 kB\n"
			"some avg10=1.50 avg60=0.00 avg300=0.00 total=77\n"
			"Tcp: MaxConn OutSegs\nTcp: -1 9\n 24:  5  6  PCI-MSI 1-edge  virtio0\n");
	assert_int_equal(counter_at(&table, "cpu", 2), 3);
	assert_int_equal(counter_at(&table, "cpu", 3), 0);
	assert_int_equal(counter_at(&table, "nvme0n1", 1), 20);
	assert_int_equal(counter_at(&table, "eth0", 0), 123);
	assert_int_equal(counter_at(&table, "MemTotal", 0), 16);
	assert_int_equal(counter_at(&table, "some", 3), 77);
	assert_int_equal(counter_at(&table, "Tcp.OutSegs", 0), 9);
	assert_int_equal(counter_at(&table, "24", 1), 6);
	assert_string_equal(counter_row(&table, "24")->rest, "PCI-MSI 1-edge  virtio0");
	counter_table_free(&table);
}

TEST(any_text_gives_no_more_numbers_than_it_has_bytes)
{
	for (int i = 0; i < 5000; i++) {
		const struct counter_row *row;
		struct dict table = {};
		struct buf text = {};
		size_t numbers = 0;

		for (u64 left = random_u64() % 60; left; left--)
			buf_putc(&text, "a9 \n:=.-\t"[random_u64() % 9]);
		counter_table_parse(&table, buf_str(&text));
		dict_for_each(row, &table)
			numbers += row->values.len;
		assert_true(numbers <= text.len);
		counter_table_free(&table);
		buf_free(&text);
	}
}
