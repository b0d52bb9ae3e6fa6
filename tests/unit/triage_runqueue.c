// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/triage.h"

#define HOG .pid = 7, .comm = "hog", .cgroup = "/batch", .threads = 2, .runs = 100
#define API .pid = 8, .comm = "api", .cgroup = "/api", .threads = 200, .runs = 100

TEST(cpu_saturation_needs_waits_and_full_cpus)
{
	struct threadtime_row hog = { HOG, .cpu_ns = 10 * SEC };
	struct core core = { { "cpu0", .busy = 100 } };
	struct snapshot snapshot = { WINDOW, .threadtime = ONE(hog), .host.cores = ONE(core) };

	assert_grades(hog.runqueue_ns, 50 * PERCENT, 200 * PERCENT, "cpu-saturation");
	assert_says(
		"threads queue for CPUs, and hog (7) uses the most | Threads waited 20.0 s in all, 200 ms each time, with 1 CPU full. hog used 1.0 CPUs. | pid=7 comm=hog cgroup=/batch | victim | pid=7 comm=hog cgroup=/batch | runqueue_ns=20000000000 max_runqueue_ns=0 runs=100 full_cpus=1 cpu_ns=10000000000 | bpflight profile --top 20 --comm hog --duration 10 | bpflight runqlat --duration 10");
	hog.runqueue_ns = 100 * PERCENT;
	assert_edge(core.use.busy, 90, "", "warning cpu-saturation");
	hog.cpu_ns = 100 * SEC;
	assert_edge(hog.runqueue_ns, 25 * SEC, "", "critical cpu-saturation");
}

TEST(cpu_saturation_by_counters)
{
	struct snapshot snapshot = { WINDOW, WITHOUT(FROM_THREADTIME), .narrowed = true,
				     .host.cpus.busy = 100 };

	assert_grades(snapshot.host.cpu_pressure_ns, 25 * PERCENT, 75 * PERCENT, "cpu-saturation");
	assert_edge(snapshot.host.cpus.busy, 90, "", "critical cpu-saturation");
	snapshot.host.cpus.of[MODE_NICE] = 50;
	assert_finds("");
	snapshot.host.cpus.of[MODE_NICE] = 0;
	snapshot.host.cpu_pressure_ns = UNKNOWN;
	assert_finds("");
}

TEST(a_starved_service_is_the_victim_of_a_hog_outside_its_scope)
{
	struct threadtime_row host[] = { { API, .cpu_ns = 10 * PERCENT },
					 { HOG, .cpu_ns = 90 * PERCENT } };
	struct core core = { { "cpu0", .busy = 100 } };
	struct snapshot snapshot = { WINDOW,
				     .narrowed = true,
				     .scope_options = " --cgroup /api",
				     .threadtime = ONE(host[0]),
				     .host_threadtime = ALL(host),
				     .host.cores = ONE(core) };

	assert_edge(host[0].runqueue_ns, 15 * PERCENT, "", "warning cpu-saturation");
	assert_says(
		"api (8) waits for CPUs, and hog (7) uses the most | api waited 1.50 s for a CPU, to run for 1.00 s, with 1 CPU full. hog, outside the scope in /batch, used 0.9 CPUs. | pid=7 comm=hog cgroup=/batch | victim | pid=8 comm=api cgroup=/api | runqueue_ns=1500000000 max_runqueue_ns=0 runs=100 full_cpus=1 cpu_ns=9000000000 | bpflight profile --top 20 --comm hog --duration 10 | bpflight runqlat --cgroup /api --duration 10");
	host[0].cpu_ns = 2 * PERCENT;
	assert_edge(host[0].runqueue_ns, 5 * PERCENT, "", "warning cpu-saturation");
}

TEST(work_that_yields_harms_only_a_service_that_waits_for_long)
{
	struct threadtime_row rows[] = {
		{ API, .cpu_ns = 5 * PERCENT },
		{ HOG, .cpu_ns = 95 * PERCENT, .nice_cpu_ns = 95 * PERCENT,
		  .runqueue_ns = 700 * PERCENT, .nice_runqueue_ns = 700 * PERCENT },
	};
	struct placement low = { 7, .has_low_weight = true };
	struct core core = { { "cpu0", .busy = 100 } };
	struct snapshot snapshot = { WINDOW, .threadtime = ALL(rows), .host.cores = ONE(core) };

	assert_edge(rows[0].runqueue_ns, 40 * PERCENT, "", "warning cpu-saturation");
	rows[1].nice_cpu_ns = rows[1].nice_runqueue_ns = 0;
	snapshot.placements = (typeof(snapshot.placements))ONE(low);
	assert_edge(rows[0].runqueue_ns, 40 * PERCENT, "", "warning cpu-saturation");
}

TEST(cpu_confined_needs_a_spare_cpu_and_names_the_cpuset)
{
	struct threadtime_row api = { API, .cpu_ns = 10 * SEC, .runqueue_ns = 30 * SEC,
				      .confined_ns = 30 * SEC };
	struct placement pinned = { 8, .cpu_list = "0", .cpuset_file = "/c/api/cpuset.cpus" };
	struct core cores[] = { { { "cpu0", .busy = 100 } }, { { "cpu1", .busy = 50 } } };
	struct snapshot snapshot = { WINDOW, .threadtime = ONE(api), .placements = ONE(pinned),
				     .host.cores = ALL(cores) };

	CPU_SET(0, &pinned.cpus);
	assert_finds("critical cpu-confined");
	assert_non_null(
		strstr(verdict(&snapshot, FIRST_FINDING),
		       "0.5 CPUs to spare elsewhere. The limit is 0 in /c/api/cpuset.cpus."));
	cores[1].use.busy = 51;
	assert_finds("critical cpu-saturation");
}

TEST(cpu_confined_is_found_in_a_burst_that_fills_part_of_the_run)
{
	struct threadtime_row api = { API, .cpu_ns = 60 * PERCENT, .runqueue_ns = 250 * PERCENT,
				      .confined_ns = 250 * PERCENT };
	struct placement pinned = { 8, .cpu_list = "0" };
	struct core cores[] = { { { "cpu0", .busy = 60 } }, { { "cpu1", .busy = 29 } } };
	struct snapshot snapshot = { WINDOW, .threadtime = ONE(api), .placements = ONE(pinned),
				     .host.cores = ALL(cores) };

	CPU_SET(0, &pinned.cpus);
	assert_finds("critical cpu-confined");
	/* All of that may have been during the burst, which leaves under half a CPU. */
	cores[1].use.busy = 31;
	assert_finds("critical cpu-saturation");
	cores[1].use.busy = 0;
	api.runqueue_ns = 50 * PERCENT;
	assert_edge(api.confined_ns, 50 * PERCENT, "", "warning cpu-confined");
}
