// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

TEST(pressure_is_unexplained_until_half_of_it_was_traced)
{
	struct disk_use disk = { "sda", .requests = 100000 };
	struct snapshot snapshot = { WINDOW, .host.disks = ONE(disk) };

	assert_edge(snapshot.host.io_pressure_ns, 40 * PERCENT, "", "warning unexplained");
	assert_edge(disk.total_ns, 20 * PERCENT, "warning unexplained", "");
	assert_edge(snapshot.host.cpu_pressure_ns, 40 * PERCENT, "", "warning unexplained");
	snapshot.narrowed = true;
	assert_finds("");
}

TEST(errors_that_no_finding_accounts_for_are_unexplained)
{
	struct snapshot snapshot = { WINDOW };

	assert_edge(snapshot.host.udp_buffer_errors, 10, "", "warning unexplained");
	snapshot.host.udp_buffer_errors = 0;
	assert_edge(snapshot.host.interface_errors, 10, "", "warning unexplained");
	assert_says(
		"the kernel counted errors on network interfaces | /proc/net/dev rose by 10, and no other finding accounts for that. | | counter=/proc/net/dev count=10 | bpflight tcpretrans --duration 10");
}

TEST(a_wait_for_io_that_no_disk_saw_is_unexplained_under_a_scope_too)
{
	struct threadtime_row app = { .pid = 7, .comm = "app", .disk_ns = 10 * SEC };
	struct biotop_row io = { .disk = "sda", .op = "read", .count = 100000 };
	struct snapshot snapshot = { WINDOW, .narrowed = true, .threadtime = ONE(app),
				     .biotop = ONE(io) };

	assert_edge(app.max_disk_ns, 40 * PERCENT, "", "warning unexplained");
	assert_edge(io.total_ns, 10 * PERCENT, "warning unexplained", "");
}
