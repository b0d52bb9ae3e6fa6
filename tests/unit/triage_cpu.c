// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

TEST(cpu_throttling_names_the_most_throttled_of_the_cgroup)
{
	struct cputhrottle_row limit = { .cgroup = "/a/b",
					 .limited_by = "/a",
					 .quota_ns = 10 * MS,
					 .period_ns = 100 * MS,
					 .throttled_periods = 9 };
	struct threadtime_row processes[] = {
		{ .pid = 1, .comm = "elsewhere", .cgroup = "/c", .throttled_ns = 9 },
		{ .pid = 2, .comm = "less", .cgroup = "/a/b", .throttled_ns = 1 },
		{ .pid = 3, .comm = "most", .cgroup = "/a/b", .throttled_ns = 5 },
	};
	struct snapshot snapshot = { WINDOW, .cputhrottle = ONE(limit),
				     .threadtime = ALL(processes) };

	assert_grades(limit.throttled_ns, 10 * PERCENT, 50 * PERCENT, "cpu-throttling");
	assert_says(
		"cgroup /a is held back by its CPU quota | Its threads were stopped for 5.00 s in all, most of all most (3). It may use 10.0 ms in each 100 ms, by its cpu.max (cpu.cfs_quota_us on cgroup v1). | pid=3 comm=most cgroup=/a/b limit_cgroup=/a | victim | pid=3 comm=most cgroup=/a/b | victim | pid=2 comm=less cgroup=/a/b | throttled_ns=5000000000 throttled_periods=9 quota_ns=10000000 period_ns=100000000 | bpflight cputhrottle --duration 10 | bpflight profile --top 20 --comm most --duration 10");
}

TEST(cpu_steal_needs_a_share_and_a_time)
{
	struct snapshot snapshot = { WINDOW, .host.stolen_ns = 5 * SEC };

	assert_grades(snapshot.host.cpus.of[MODE_STEAL], 10, 30, "cpu-steal");
	assert_edge(snapshot.host.stolen_ns, 10 * PERCENT, "", "critical cpu-steal");
}

TEST(irq_load_names_the_busier_kind)
{
	struct core core = { { "cpu3", .of[MODE_SOFTIRQ] = 70, .of[MODE_IRQ] = 10 },
			     { "NET_RX", 500 },
			     { "eth0", 20 } };
	struct snapshot snapshot = { WINDOW, .host = { .span_ns = 10 * SEC, .cores = ONE(core) } };

	assert_grades(core.use.interrupts, 40, 80, "irq-load");
	assert_says(
		"cpu3 spends 80% of its time in interrupts, most often NET_RX | That is 70% in soft and 10% in hard ones; NET_RX ran there 50 times a second. | cpu=3 interrupt=NET_RX | softirq_percent=70.00 irq_percent=10.00 count=500 | bpflight softirqs --duration 10 | bpflight profile -K -C 3 --top 20 --duration 10");
	core.use.of[MODE_IRQ] = 71;
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING), "most often eth0"));
}
