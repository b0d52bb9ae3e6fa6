// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

#define MIB (1ULL << 20)
#define DB .pid = 7, .comm = "db", .process_cgroup = "/a/b", .in_scope = true
#define MEMORY_MAX                                                                            \
	.resource = "memory", .unit = "bytes", .cgroup = "/a", .setting = "/cg/a/memory.max", \
	.limit = 100 * MIB, DB
#define assert_mentions(text) assert_non_null(strstr(verdict(&snapshot, FIRST_FINDING), text))

TEST(reclaim_is_pressure_only_with_refaults_or_nothing_left_to_reclaim)
{
	struct drsnoop_row stalls = { .kind = "cgroup",
				      .cgroup = "/a/b",
				      .pid = 7,
				      .comm = "db",
				      .records = 3,
				      .latency_ns = 9 * SEC };
	struct limits_row limit = { MEMORY_MAX, .used = 100 * MIB, .reclaimable = 95 * MIB,
				    .hits = 900, .evictions = 2000 };
	struct snapshot snapshot = { WINDOW, .drsnoop = ONE(stalls), .limits = ONE(limit) };

	assert_edge(limit.refaults, 200, "", "critical memory-pressure");
	assert_edge(limit.evictions, 2001, "critical memory-pressure", "");
	assert_edge(limit.reclaimable, 10 * MIB + 1, "critical memory-pressure", "");
	limit.reclaimable = 0;
	assert_grades(stalls.latency_ns, 5 * PERCENT, 25 * PERCENT, "memory-pressure");
	stalls.cgroup = "/ab";
	assert_finds("");
}

TEST(memory_high_is_named_with_its_value_and_file_even_without_tracing)
{
	struct limits_row limit = { MEMORY_MAX, .used = 110 * MIB, .hits = 80 };
	struct snapshot snapshot = { WINDOW, .limits = ONE(limit), WITHOUT(FROM_DRSNOOP),
				     WITHOUT(FROM_THREADTIME) };

	limit.resource = "memory_high";
	limit.setting = "/cg/a/memory.high";
	assert_grades(limit.stalled_ns, 10 * PERCENT, 40 * PERCENT, "memory-pressure");
	assert_mentions("db (7) stalls at a memory.high of 100 MiB | ");
	assert_mentions("The limit is /cg/a/memory.high.");
	limit.refaults = 5000;
	assert_finds("critical memory-pressure");
}

TEST(thrashing_needs_refaults_and_waits)
{
	struct limits_row limit = { MEMORY_MAX,	       .used = 100 * MIB, .reclaimable = 95 * MIB,
				    .refaults = 200,   .evictions = 200,  .user_pid = 8,
				    .user_comm = "web" };
	struct snapshot snapshot = { WINDOW, .limits = ONE(limit) };

	assert_grades(limit.io_stalled_ns, 20 * PERCENT, 50 * PERCENT, "cache-thrashing");
	assert_edge(limit.refaults, 200, "", "critical cache-thrashing");
	assert_mentions("| pid=8 comm=web");
	limit.reclaimable = 50 * MIB;
	assert_mentions("of which db (7) holds the most");
	limit.io_stalled_ns = 0;
	snapshot.sources[FROM_THREADTIME].failure = "it needs root";
	assert_edge(limit.refaults, 2000, "", "warning cache-thrashing");
}

TEST(the_host_thrashes_only_if_it_evicts_and_only_for_a_scope_that_waits)
{
	struct limits_row host = { .resource = "memory",
				   .limit = 100 * MIB,
				   .used = 60 * MIB,
				   .refaults = 5000,
				   .io_stalled_ns = 9 * SEC,
				   .pid = 7,
				   .comm = "db" };
	struct threadtime_row web = { .pid = 8, .comm = "web" };
	struct snapshot snapshot = { WINDOW, .limits = ONE(host), .threadtime = ONE(web) };

	assert_edge(host.evictions, 500, "", "critical cache-thrashing");
	snapshot.narrowed = true;
	host.user_pid = 8;
	host.user_comm = "web";
	assert_edge(web.max_disk_ns, 20 * PERCENT, "", "warning cache-thrashing");
}

TEST(growth_matters_the_sooner_the_further_from_its_limit)
{
	struct limits_row limit = { MEMORY_MAX, .growth_per_second = 7000, .left_ns = 120 * SEC };
	struct snapshot snapshot = { WINDOW, .limits = ONE(limit) };

	assert_grades(limit.used, 50 * MIB, 70 * MIB, "memory-growth");
	assert_edge(limit.left_ns, 120 * SEC + 1, "critical memory-growth",
		    "warning memory-growth");
	assert_mentions("will reach a memory.max of 100 MiB in about 2 min");
	assert_edge(limit.growth_per_second, 6554, "", "warning memory-growth");
	assert_edge(limit.left_ns, 1800 * SEC + 1, "warning memory-growth", "");
	limit.left_ns = SEC;
	limit.used = 100 * MIB;
	assert_edge(limit.reclaimable, 50 * MIB + 1, "warning memory-growth", "");
}

TEST(without_tracing_an_oom_kill_names_the_limit_that_was_hit)
{
	struct limits_row limit = { MEMORY_MAX, .oom_kills = 1 };
	struct snapshot snapshot = { WINDOW, .narrowed = true, .limits = ONE(limit),
				     .host.oom_kills = 1, WITHOUT(FROM_OOMKILL) };

	assert_edge(limit.hits, 1, "", "critical oom-kill");
	assert_mentions("1 kill in cgroup /a, at a memory.max of 100 MiB");
}

TEST(any_oom_kill_is_critical)
{
	struct oomkill_row kill = { .pid = 7,
				    .comm = "db",
				    .limit_cgroup = "/a",
				    .limit_bytes = 8192,
				    .rss_bytes = 4096,
				    .records = 1 };
	struct snapshot snapshot = { WINDOW, .oomkill.at = &kill };

	assert_edge(snapshot.oomkill.len, 1, "", "critical oom-kill");
	assert_says(
		"db (7) was killed for lack of memory | It held 4.00 KiB of the 8.00 KiB limit of cgroup /a. | pid=7 comm=db cgroup= limit_cgroup=/a | count=1 rss_bytes=4096 limit_bytes=8192 setting= | bpflight oomkill --duration 10");
	snapshot.sources[FROM_OOMKILL].failure = "it needs root";
	assert_edge(snapshot.host.oom_kills, 1, "", "critical oom-kill");
}
