// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

TEST(disk_latency_needs_slow_requests_for_long)
{
	struct biotop_row io = {
		.disk = "sda", .pid = 7, .comm = "db", .op = "read", .count = 100, .bytes = 40960
	};
	struct snapshot snapshot = { WINDOW, .biotop = ONE(io) };

	assert_grades(io.total_ns, 25 * PERCENT, 200 * PERCENT, "disk-latency");
	assert_says(
		"sda takes 200 ms for a request, and db (7) uses it most | It served 10 requests and 4.00 KiB a second, each after 0 ns in the queue; most of the time went to read requests. | disk=sda pid=7 comm=db cgroup= | count=100 bytes=40960 total_ns=20000000000 queue_ns=0 mean_ns=200000000 p99_ns= retries=0 | bpflight biolatency -Q -d sda --slowest 10 --duration 10");
	io.count = 500;
	assert_edge(io.total_ns, 500 * 8 * MS, "", "warning disk-latency");
	vec_push(&snapshot.rotating_disks, "sda");
	assert_edge(io.total_ns, 500 * 20 * MS, "", "warning disk-latency");
	vec_free(&snapshot.rotating_disks);
}

TEST(a_queue_is_harm_once_another_service_waits_in_it)
{
	struct biotop_row io[] = {
		{ .disk = "sda", .pid = 8, .comm = "db", .op = "write", .count = 5 },
		{ .disk = "sda",
		  .pid = 7,
		  .comm = "backup",
		  .op = "write",
		  .count = 5000,
		  .total_ns = 10 * SEC,
		  .queue_ns = 90 * SEC },
	};
	struct threadtime_row processes[] = { { .pid = 8, .comm = "db" },
					      { .pid = 7, .comm = "backup" } };
	struct snapshot snapshot = { WINDOW, .biotop = ALL(io), .threadtime = ALL(processes) };

	assert_edge(io[0].queue_ns, 10 * PERCENT, "info disk-latency", "critical disk-latency");

	snapshot = (struct snapshot){ WINDOW,
				      .narrowed = true,
				      .biotop = ONE(io[0]),
				      .host_biotop = ALL(io),
				      .threadtime = ONE(processes[0]),
				      .host_threadtime = ALL(processes) };
	assert_edge(io[0].queue_ns, 25 * PERCENT, "", "warning disk-latency");
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING),
			       "| disk=sda pid=7 comm=backup cgroup= | victim | pid=8 comm=db"));
}

TEST(disk_latency_counts_a_slow_tail)
{
	struct biotop_row io = { .disk = "sda", .op = "read", .count = 5000, .total_ns = 5 * SEC };
	struct hist hist = { .scale = NS_PER_US, .count = 1 };
	struct biolatency_row latencies = { .disk = "sda", .hist = &hist };
	struct snapshot snapshot = { WINDOW, .biotop = ONE(io), .biolatency = ONE(latencies) };

	/* The p99 of one value is the maximum. */
	assert_edge(hist.max, 250 * MS, "", "warning disk-latency");
}

TEST(writeback_counts_as_far_as_threads_waited)
{
	struct biotop_row io = { .disk = "sda", .writeback = 1, .count = 9, .total_ns = 30 * SEC };
	struct threadtime_row writer = { .comm = "db" };
	struct snapshot snapshot = { WINDOW, .biotop = ONE(io), .threadtime = ONE(writer) };

	assert_edge(writer.disk_ns, 25 * PERCENT, "info disk-latency", "warning disk-latency");
}

TEST(a_hung_request_is_critical_unless_it_may_be_out_of_scope)
{
	struct disk_backlog backlog = { "sda", .stuck = 1 };
	struct snapshot snapshot = { WINDOW, .disk_backlogs = ONE(backlog) };

	assert_edge(backlog.oldest_ns, 2 * SEC, "", "critical disk-latency");
	snapshot.narrowed = true;
	assert_edge(backlog.in_flight, 1, "", "critical disk-latency");
}

TEST(disk_latency_by_counters)
{
	struct disk_use disk = { "sda", .requests = 100 };
	struct snapshot snapshot = { WINDOW, WITHOUT(FROM_BIOTOP), .host.disks = ONE(disk) };

	assert_grades(disk.total_ns, 25 * PERCENT, 200 * PERCENT, "disk-latency");
	disk.requests = 500;
	assert_edge(disk.total_ns, 500 * 8 * MS, "", "warning disk-latency");
}

TEST(disk_errors_are_those_of_real_requests)
{
	struct biotop_row io = { .disk = "sda", .op = "write", .status = "medium", .count = 1 };
	struct snapshot snapshot = { WINDOW, .biotop = ONE(io) };

	assert_finds("");
	io.error = "EOPNOTSUPP";
	assert_finds("");
	io.error = "EIO";
	assert_finds("critical disk-errors");
	io.op = "driver_in";
	assert_finds("");
}
