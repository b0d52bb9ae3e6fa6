// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <arpa/inet.h>

#include "common/sys/limit_files.h"

#define assert_parses(call, expected)              \
	({                                         \
		assert_true(call);                 \
		assert_int_equal(value, expected); \
	})

TEST(a_limit_is_a_number_or_a_word_for_none)
{
	const char *rlimits = "Limit  Soft  Hard\nMax processes  unlimited  unlimited\n"
			      "Max open files            1024   4096   files\n";
	u64 value;

	assert_parses(parse_limit("50000 100000", &value), 50000);
	assert_parses(parse_limit("max 100000", &value), UNLIMITED);
	assert_parses(parse_limit("-1", &value), UNLIMITED);
	assert_false(parse_limit("12x", &value) || parse_limit("", &value) ||
		     parse_limit("maximal", &value) || parse_limit(NULL, &value));
	assert_parses(parse_rlimit(rlimits, "Max open files", &value), 1024);
	assert_parses(parse_rlimit(rlimits, "Max processes", &value), UNLIMITED);
	assert_false(parse_rlimit(rlimits, "Max address space", &value));
}

TEST(a_device_is_found_in_each_layout_of_io_files)
{
	u64 value;

	assert_parses(
		parse_device_value("8:0 riops=1\n8:16 rbps=max riops=10", 8, 16, "riops=", &value),
		10);
	assert_parses(parse_device_value("8:16 rbps=max riops=10", 8, 16, "rbps=", &value),
		      UNLIMITED);
	assert_parses(
		parse_device_value("8:0 Read 3\n8:0 Write 4\nTotal 7", 8, 0, "Write ", &value), 4);
	assert_parses(parse_device_value("7:1 99", 7, 1, "", &value), 99);
	assert_false(parse_device_value("8:0\n8:1 riops=1", 8, 0, "riops=", &value));
}

TEST(the_network_files_of_limits_are_read)
{
	const char *conntrack = "entries  early_drop drop\n0000000a  00000001 0000001f\n"
				"0000000a  00000002 00000001\n";
	struct tcp_line v4, v6;
	u64 value;

	assert_parses(parse_conntrack_column(conntrack, "drop", &value), 32);
	assert_false(parse_conntrack_column(conntrack, "found", &value));
	assert_int_equal(ports_outside_list("80,95-104,150,190-300", 100, 199), 84);
	assert_true(
		parse_tcp_line("  4: 0100007F:4E20 0200007F:1FA6 06 0:0 03:0 0   0  0 77 3", &v4));
	assert_true(parse_tcp_line("4: 0000000000000000FFFF00000100007F:4E20 "
				   "0000000000000000FFFF00000200007F:1FA6 06 0:0 03:0 0 0 0 77",
				   &v6));
	assert_memory_equal(v4.remote, v6.remote, sizeof(v4.remote));
	assert_int_equal(ntohl(v4.remote[3]), 0x7f000002);
	assert_true(v4.local_port == 20000 && v4.remote_port == 8102 && v4.state == 6 &&
		    v4.inode == 77);
	assert_false(parse_tcp_line("  sl  local_address rem_address   st", &v4));
}

TEST(a_name_cannot_shift_the_fields_of_a_process)
{
	struct process_stat stat;

	assert_true(
		parse_process_stat("9 (a) R 5 (b) S 7 9 9 0 -1 4194304 1 0 12 0 30 4 0 0 20 -5 3 0 "
				   "100 8192 2 1",
				   &stat));
	assert_string_equal(stat.comm, "a) R 5 (b");
	assert_true(stat.state == 'S' && stat.ppid == 7 && stat.major_faults == 12 &&
		    stat.cpu_ticks == 34);
	assert_true(stat.threads == 3 && stat.virtual_bytes == 8192 && stat.resident_pages == 2);
	assert_false(parse_process_stat("9 (a) S 7 9", &stat));
}
