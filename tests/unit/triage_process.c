// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

TEST(an_exec_storm_is_many_execs_or_costly_ones)
{
	struct execsnoop_row execs = { .ppid = 7, .pcomm = "cron", .comm = "job" };
	struct threadtime_row family[] = { { .pid = 7, .comm = "cron", .cpu_ns = 5 * PERCENT },
					   { .pid = 8, .comm = "job" },
					   { .pid = 9, .comm = "other", .cpu_ns = 9 * SEC } };
	struct snapshot snapshot = { WINDOW, .execsnoop = ONE(execs), .threadtime = ALL(family) };

	assert_grades(execs.records, 2000, 10000, "exec-storm");
	execs.records = 200;
	assert_edge(family[1].cpu_ns, 20 * PERCENT, "", "warning exec-storm");
	assert_grades(execs.records, 200, 10000, "exec-storm");
	execs.records = 200;
	family[0].cpu_ns = 0;
	assert_edge(family[1].cpu_ns, 200 * 100 * MS, "warning exec-storm", "");
	family[1].cpu_ns = 10 * SEC;
	assert_edge(family[1].nice_cpu_ns, 9 * SEC, "warning exec-storm", "");
}

TEST(a_crash_loop_is_a_few_crashes_or_more_failures)
{
	struct exitsnoop_row exits = { .comm = "app",
				       .ppid = 1,
				       .pcomm = "init",
				       .signal_name = "SIGSEGV",
				       .age_ns = 3 * SEC };
	struct snapshot snapshot = { WINDOW, .exitsnoop = ONE(exits) };

	assert_edge(exits.records, 2, "info crash-loop", "warning crash-loop");
	assert_edge(exits.records, 3, "warning crash-loop", "critical crash-loop");
	assert_says(
		"app died of SIGSEGV 3 times | It lived for 1.00 s on average, and its parent is init (1). | pid= comm=app cgroup= ppid=1 pcomm=init | count=3 signal_name=SIGSEGV exit_code= | bpflight sigsnoop --received --comm app --duration 10 | bpflight exitsnoop -x --comm app --duration 10");
	exits.signal_name = "SIGKILL";
	assert_edge(exits.records, 5, "", "warning crash-loop");
	exits.signal_name = "SIGTERM";
	assert_finds("");
	exits.signal_name = NULL;
	assert_edge(exits.records, 5, "", "warning crash-loop");
	exits.comm = "grep";
	assert_finds("");
}

TEST(failed_exits_are_a_loop_if_most_starts_fail)
{
	struct exitsnoop_row exits = { .comm = "app", .pcomm = "runsv", .exit_code = 1 };
	struct execsnoop_row execs = { .comm = "app", .pcomm = "runsv", .records = 4 };
	struct snapshot snapshot = { WINDOW, .exitsnoop = ONE(exits), .execsnoop = ONE(execs) };

	assert_edge(exits.records, 3, "", "warning crash-loop");
	exits.records = 5;
	assert_edge(execs.records, 11, "warning crash-loop", "");
	exits.pcomm = "app";
	assert_edge(exits.age_ns, 5 * 100 * MS, "", "warning crash-loop");
	exits.exit_code = 141;
	assert_finds("");
}

TEST(failed_lookups_count_only_if_a_thread_does_nothing_else)
{
	struct syscount_row calls = {
		.pid = 7, .comm = "app", .syscall = "openat", .error = "ENOENT", .count = 9000
	};
	struct snapshot snapshot = { WINDOW, .syscount = ONE(calls) };

	assert_edge(calls.looping, 5000, "", "warning syscall-errors");
	calls.error = "EAGAIN";
	assert_finds("");
	calls.error = "EACCES";
	calls.looping = 0;
	assert_edge(calls.count, 5000, "", "warning syscall-errors");
	snapshot.syscall_coverage = 1.0 / 32;
	assert_edge(calls.count, 300, "", "warning syscall-errors");
	assert_says(
		"app (7) fails in openat with EACCES | It did so about 9600 times, 960 a second. | pid=7 comm=app cgroup= | count=9600 seen=300 syscall=openat error=EACCES | bpflight syssnoop -x --comm app --duration 10");
}

TEST(exhaustion_counts_at_once_but_not_as_the_answer_to_a_probe)
{
	struct syscount_row calls = {
		.pid = 7, .comm = "app", .syscall = "clone", .error = "EAGAIN"
	};
	struct tcpconnect_row connect = {
		.pid = 7, .raddr = "::1", .error = "EADDRNOTAVAIL", .records = 1
	};
	struct snapshot snapshot = { WINDOW, .syscount = ONE(calls), .tcpconnect = ONE(connect) };

	assert_grades(calls.count, 2, 100, "syscall-errors");
	calls.count = 1;
	snapshot.syscall_coverage = 0.9;
	assert_finds("warning syscall-errors");
	calls.error = "EROFS";
	calls.syscall = "access";
	assert_finds("");
	calls.error = "EADDRNOTAVAIL";
	calls.syscall = "connect";
	assert_finds("");
	connect.raddr = "10.0.0.1";
	assert_finds("warning syscall-errors");
}
