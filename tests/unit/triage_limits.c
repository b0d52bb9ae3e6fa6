// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

#define MIB (1ULL << 20)
#define DB .pid = 7, .comm = "db", .process_cgroup = "/a", .in_scope = true
#define WARNING "warning resource-limit"
#define CRITICAL "critical resource-limit"
#define WEB_FAILS(call, error_) \
	.pid = 8, .comm = "web", .syscall = (call), .error = (error_), .count = 1
#define assert_mentions(text) assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING), text))

TEST(descriptors_near_their_limit_unless_it_is_a_sandbox)
{
	struct limits_row files[2] = {
		{ .resource = "descriptors", .setting = "RLIMIT_NOFILE", .limit = 100, DB }
	};
	struct syscount_row call = { WEB_FAILS("accept4", "EMFILE") };
	struct snapshot snapshot = { WINDOW, .limits = ALL(files), .syscount = ONE(call) };

	assert_grades(files[0].used, 90, 100, "resource-limit");
	assert_mentions("db (7) has used 100 of its 100 file descriptors (RLIMIT_NOFILE)");
	assert_edge(files[0].limit, 10, "", CRITICAL);
	files[1] = files[0];
	files[1].pid = 9;
	assert_finds(CRITICAL);
	snapshot.limits.len = 1;
	files[0].limit = 100;
	call.pid = 7;
	assert_edge(files[0].used, 75, "", CRITICAL);
}

TEST(a_refused_fork_is_a_finding_whatever_is_used_now)
{
	struct limits_row pids = { .resource = "pids",
				   .cgroup = "/a",
				   .setting = "/cg/a/pids.max",
				   .used = 1,
				   .limit = 5,
				   DB };
	struct snapshot snapshot = { WINDOW, .limits = ONE(pids) };

	assert_edge(pids.hits, 1, "", WARNING);
	assert_edge(pids.used, 5, WARNING, CRITICAL);
	assert_mentions("cgroup /a has used 5 of its 5 tasks (pids.max), and db (7) has the most");
}

TEST(ports_that_can_be_used_again_are_free)
{
	struct limits_row ports = { .resource = "ports",
				    .setting = "range",
				    .value = "1 100",
				    .address = "::1",
				    .port = 80,
				    .limit = 100,
				    .time_wait = 100 };
	struct syscount_row call = { WEB_FAILS("connect", "EADDRNOTAVAIL") };
	struct snapshot snapshot = { WINDOW, .limits = ONE(ports), .syscount.at = &call };

	assert_grades(ports.used, 90, 100, "resource-limit");
	assert_edge(ports.reclaimable, 11, WARNING, "");
	ports.reclaimable = 0;
	snapshot.narrowed = true;
	assert_edge(snapshot.syscount.len, 1, "", CRITICAL);
	assert_mentions("web (8) has used 100 of the 100 local ports");
}

TEST(conntrack_matters_to_a_scope_that_has_sockets)
{
	struct limits_row table = { .resource = "conntrack", .setting = "max", .limit = 100 };
	struct snapshot snapshot = { WINDOW, .limits = ONE(table) };

	assert_grades(table.used, 90, 100, "resource-limit");
	snapshot.narrowed = true;
	assert_edge(table.users, 1, "", CRITICAL);
}

TEST(a_filesystem_is_full_or_nearly_so_or_filling)
{
	struct limits_row space = {
		.resource = "space", .unit = "bytes", .mount = "/data", .limit = 1000 * MIB
	};
	struct snapshot snapshot = { WINDOW, .limits = ONE(space) };

	assert_edge(space.used, 999 * MIB, "", WARNING);
	space.users = 1;
	assert_grades(space.used, 950 * MIB, 999 * MIB, "resource-limit");
	space.limit = 40960 * MIB;
	assert_edge(space.used, space.limit - 1024 * MIB, "", WARNING);
	space.users = 0;
	space.growth_per_second = MIB;
	assert_edge(space.left_ns, 3600 * SEC + 1, WARNING, "");
	space.left_ns = 300 * SEC;
	assert_edge(space.used, space.limit / 2, "", WARNING);
	assert_edge(space.left_ns, 300 * SEC + 1, WARNING, "");
}

TEST(a_full_filesystem_names_who_fills_it_and_who_fails)
{
	struct limits_row space = { .resource = "space",
				    .unit = "bytes",
				    .mount = "/data",
				    .used = 100 * MIB,
				    .limit = 100 * MIB,
				    .pid = 7,
				    .comm = "db",
				    .path = "/data/log",
				    .deleted = true,
				    .file_bytes = 10 * MIB };
	struct syscount_row call = { WEB_FAILS("write", "ENOSPC") };
	struct snapshot snapshot = { WINDOW, .narrowed = true, .limits = ONE(space),
				     .syscount.at = &call };

	assert_edge(snapshot.syscount.len, 1, "", CRITICAL);
	assert_mentions(
		"/data is full, so web (8) cannot write: db (7) holds 10.0 MiB in a deleted file");
	assert_mentions("| pid=7 comm=db cgroup= mount=/data path=/data/log");
	space.file_bytes--;
	assert_mentions("| pid=8 comm=web");
	call.syscall = "inotify_add_watch";
	assert_finds("");
}

TEST(read_only_by_design_is_a_finding_only_once_writes_keep_failing)
{
	struct limits_row mount = { .resource = "read_only",
				    .value = "filesystem",
				    .mount = "/data" };
	struct syscount_row call = { WEB_FAILS("openat", "EROFS") };
	struct snapshot snapshot = { WINDOW, .limits = ONE(mount), .syscount = ONE(call) };

	call.count = 4;
	assert_status(&snapshot, "resource-limit", "healthy");
	call.count = 5;
	assert_mentions("web (8) cannot write, as /data is read-only");
	call.syscall = "access";
	assert_status(&snapshot, "resource-limit", "healthy");
	snapshot.syscount.len = 0;
	mount.value = "forced";
	assert_edge(mount.users, 1, WARNING, CRITICAL);
}

TEST(io_is_throttled_at_its_limit_or_when_the_disk_does_not_explain_the_wait)
{
	struct limits_row reads = { .resource = "read_iops",
				    .cgroup = "/a",
				    .setting = "/cg/a/io.max",
				    .value = "8:0 riops=100",
				    .disk = "sda",
				    .limit = 100,
				    DB };
	struct disk_use disk = { .name = "sda" };
	struct snapshot snapshot = { WINDOW, .limits = ONE(reads), .host.disks = ONE(disk) };

	assert_edge(reads.used, 85, "", "warning io-throttling");
	assert_mentions("db (7) is held to 100 reads a second on sda by io.max");
	reads.used = 10;
	assert_grades(reads.stalled_ns, 20 * PERCENT, 50 * PERCENT, "io-throttling");
	assert_edge(reads.used, 10, "", "critical io-throttling");
	assert_edge(disk.total_ns, 25 * PERCENT, "critical io-throttling", "");
}

TEST(what_limits_could_not_read_makes_its_own_checks_partial)
{
	struct snapshot snapshot = { WINDOW, .limits_missed.resources = true };

	assert_checks("partial: resource-limit");
}
