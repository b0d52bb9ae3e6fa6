// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What all rules share: culprits, ranking and checks. */
#include "tests/unit/triage.h"

TEST(a_live_culprit_is_scoped_by_pid_and_has_its_cgroup_and_arguments)
{
	struct syscount_row calls = {
		.pid = 7, .comm = "app", .syscall = "write", .error = "EIO", .count = 5
	};
	struct threadtime_row app = { .pid = 7, .comm = "app", .cgroup = "/a" };
	struct live_process process = { 7, "app", "app -v" };
	struct snapshot snapshot = { WINDOW, .with_args = true, .syscount = ONE(calls),
				     .threadtime = ONE(app), .live_processes = ONE(process) };

	assert_says(
		"app (7) fails in write with EIO | It did so 5 times, 0 a second: something is full or broken. Its command line: app -v | pid=7 comm=app cgroup=/a args=app -v | count=5 seen=5 syscall=write error=EIO | bpflight syssnoop -x --pid 7 --duration 10");
	process.comm = "another";
	assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING), "-x --comm app"));
}

TEST(a_cause_goes_above_its_symptom_and_a_kind_keeps_three)
{
	struct exitsnoop_row exits = { .comm = "a", .pcomm = "sh", .exit_code = 1, .records = 5 };
	struct syscount_row calls[4];
	struct snapshot snapshot = { WINDOW, .exitsnoop = ONE(exits), .syscount = ALL(calls) };

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		calls[i] = (struct syscount_row){
			.comm = &"dcba"[i], .syscall = "write", .error = "EIO", .count = 98 + i
		};
	assert_finds(
		"critical crash-loop, critical syscall-errors, critical syscall-errors, warning syscall-errors");
	assert_checks("left out: 1 lesser syscall-errors finding");
}

TEST(a_wait_for_cpus_does_not_account_for_failed_calls)
{
	struct syscount_row calls = {
		.pid = 7, .comm = "app", .syscall = "write", .error = "EIO", .count = 500
	};
	struct threadtime_row app = { .pid = 7, .comm = "app", .runqueue_ns = 6 * SEC };
	struct core core = { { "cpu0", .busy = 100 } };
	struct snapshot snapshot = { WINDOW, .syscount = ONE(calls), .threadtime = ONE(app),
				     .host.cores = ONE(core) };

	assert_finds("critical syscall-errors, warning cpu-saturation");
}

TEST(a_check_that_found_nothing_after_losses_is_partial)
{
	struct biotop_row io = { .disk = "sda", .op = "write", .error = "EIO", .count = 1 };
	struct snapshot snapshot = { WINDOW };

	assert_checks("");
	assert_status(&snapshot, "disk-errors", "healthy");
	snapshot.sources[FROM_BIOTOP].lossy = true;
	assert_status(&snapshot, "disk-errors", "partial");
	assert_status(&snapshot, "crash-loop", "healthy");
	snapshot.biotop = (typeof(snapshot.biotop))ONE(io);
	assert_status(&snapshot, "disk-errors", "found");

	snapshot = (struct snapshot){ WINDOW, .sources[FROM_BIOLATENCY].lossy = true };
	assert_checks("partial: disk-latency");
	/* Counters lose nothing. */
	snapshot.sources[FROM_BIOTOP].failure = "it needs root";
	assert_checks("unchecked: disk-errors");
}
