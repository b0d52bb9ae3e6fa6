// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The memory limits of cgroups, and the host's memory. Page cache fills any limit and is then given
 * back, so what tells how near one is, is the rest: that is sampled, to see whether it grows.
 */
#include "tools/proc/lib/survey.h"

#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/file.h"

#define SAMPLE_NS (400 * NS_PER_MS)
#define SAMPLE_ON_DEMAND_NS (3 * NS_PER_SEC)
#define V1_UNLIMITED (1ULL << 62) /* it is shown as a number just under 2^63 */
#define KIB 1024
/* Growth is steady if it came in this many steps, and never fell back by this share of it. */
#define RISES_MIN 2
#define FALL_SHARE 4
#define JUMP_BYTES (1 << 20)

/* The sum of those keys that the text has, or UNKNOWN if it has none. */
#define sum_of_keys(text, ...) sum_keys(text, (const char *const[]){ __VA_ARGS__, NULL })

static u64 sum_keys(const char *text, const char *const *keys)
{
	u64 sum = UNKNOWN;

	for (; *keys; keys++) {
		u64 number = number_after_key(text, *keys);

		if (number != UNKNOWN)
			sum = number + (sum == UNKNOWN ? 0 : sum);
	}
	return sum;
}

static u64 read_bytes(struct survey *survey, const struct surveyed_cgroup *cgroup, const char *file)
{
	u64 bytes = survey_read_limit(survey, &survey->missed_memory, cgroup->directory, file);

	return bytes < V1_UNLIMITED ? bytes : UNLIMITED;
}

static const char *max_file(const struct surveyed_cgroup *cgroup)
{
	return cgroup_is_v1(cgroup) ? "memory.limit_in_bytes" : "memory.max";
}

static u64 read_charged(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	return read_bytes(survey, cgroup,
			  cgroup_is_v1(cgroup) ? "memory.usage_in_bytes" : "memory.current");
}

static u64 unreclaimable(const char *stat)
{
	return sum_of_keys(stat, "anon", "shmem", "sock", "kernel_stack", "pagetables",
			   "slab_unreclaimable", "total_rss", "total_shmem");
}

static u64 host_unreclaimable(const char *meminfo)
{
	u64 kib = sum_of_keys(meminfo, "AnonPages:", "Shmem:", "SUnreclaim:", "PageTables:");

	return kib == UNKNOWN ? UNKNOWN : kib * KIB;
}

/* The kernel updates both figures in batches, so a rise in either is a step. */
static void trend_add(struct trend *trend, u64 bytes, u64 charged)
{
	u64 now = monotonic_ns();

	if (bytes == UNKNOWN)
		return;
	if (!trend->began_at) {
		*trend = (struct trend){ .first = bytes, .peak = bytes, .began_at = now };
	} else if (bytes > trend->peak || charged > trend->last_charged) {
		u64 step = counter_rise(trend->peak, bytes);

		trend->second_step = MAX(trend->second_step, MIN(step, trend->largest_step));
		trend->largest_step = MAX(trend->largest_step, step);
		trend->rises++;
		trend->rose_at = now;
	}
	trend->peak = MAX(trend->peak, bytes);
	trend->largest_fall = MAX(trend->largest_fall, trend->peak - bytes);
	trend->last = bytes;
	trend->last_charged = charged;
	trend->sampled_at = now;
}

/* Bytes a second, or 0 unless it was steady and went on into the latter part. */
static u64 trend_growth(const struct trend *trend)
{
	u64 grown = counter_rise(trend->first, trend->last);
	u64 span = trend->sampled_at - trend->began_at;

	/* One jump, such as a new huge page, is not a rate. It counts as much as the next largest.
	 */
	if (trend->largest_step > JUMP_BYTES)
		grown -= MIN(grown, trend->largest_step - trend->second_step);
	if (trend->rises < RISES_MIN || trend->largest_fall > grown / FALL_SHARE ||
	    trend->rose_at - trend->began_at < span / 2)
		return 0;
	return (u64)((double)grown * NS_PER_SEC / (double)span);
}

static void trend_restart(struct trend *trend)
{
	*trend = (struct trend){ .first = trend->last,
				 .last = trend->last,
				 .peak = trend->last,
				 .last_charged = trend->last_charged,
				 .began_at = trend->sampled_at,
				 .sampled_at = trend->sampled_at };
}

static void read_events(struct surveyed_cgroup *cgroup)
{
	char *events = cgroup_read(cgroup, "memory.events.local");

	cgroup->after.max_hits = number_after_key(events, "max");
	cgroup->after.high_hits = number_after_key(events, "high");
	cgroup->after.swap_hits = cgroup_read_key(cgroup, "memory.swap.events", "max");
	cgroup->after.memory_stalled_ns = take_stalled_ns(cgroup_read(cgroup, "memory.pressure"));
	free(events);
}

void survey_read_memory(struct survey *survey, struct surveyed_cgroup *cgroup)
{
	struct limit_counters *counters = &cgroup->after;
	bool v1 = cgroup_is_v1(cgroup);
	char *stat;

	if (!v1)
		read_events(cgroup);
	else
		counters->max_hits = read_bytes(survey, cgroup, "memory.failcnt");
	cgroup->follows_trend = read_bytes(survey, cgroup, max_file(cgroup)) != UNLIMITED ||
				(!v1 && read_bytes(survey, cgroup, "memory.high") != UNLIMITED);
	/* This file is slow, as reading it brings the whole subtree up to date. */
	if (!cgroup->follows_trend)
		return;
	stat = cgroup_read(cgroup, "memory.stat");
	counters->refaults = number_after_key(stat, v1 ? "total_workingset_refault_file"
						       : "workingset_refault_file");
	counters->swap_ins = number_after_key(stat, v1 ? "total_workingset_refault_anon"
						       : "workingset_refault_anon");
	counters->kills =
		cgroup_read_key(cgroup, v1 ? "memory.oom_control" : "memory.events", "oom_kill");
	counters->evictions = number_after_key(stat, v1 ? "total_pgpgout" : "pgsteal");
	/* Older kernels count no refaults for v1. */
	if (v1 && counters->refaults == UNKNOWN)
		counters->refaults = number_after_key(stat, "total_pgmajfault");
	if (unreclaimable(stat) == UNKNOWN)
		survey_miss(survey, missed_memory, "cannot read %s/memory.stat", cgroup->directory);
	trend_add(&cgroup->trend, unreclaimable(stat), read_charged(survey, cgroup));
	free(stat);
}

static void sample_host(struct survey *survey)
{
	char *meminfo = file_read_text("/proc/meminfo");

	trend_add(&survey->host.trend, host_unreclaimable(meminfo), 0);
	free(meminfo);
}

void survey_read_host_memory(struct survey *survey)
{
	struct limit_counters *counters = &survey->host.after;
	char *vmstat = file_read_text("/proc/vmstat");

	survey->host.before = *counters;
	counters->refaults = number_after_key(vmstat, "workingset_refault_file");
	counters->swap_ins = number_after_key(vmstat, "pswpin");
	counters->kills = number_after_key(vmstat, "oom_kill");
	/* These leave out what is reclaimed for a cgroup's limit. */
	counters->evictions = sum_of_keys(vmstat, "pgsteal_kswapd", "pgsteal_direct");
	counters->max_hits = sum_of_keys(vmstat, "allocstall_dma", "allocstall_dma32",
					 "allocstall_normal", "allocstall_movable");
	counters->memory_stalled_ns = take_stalled_ns(file_read_text("/proc/pressure/memory"));
	counters->io_stalled_ns = take_stalled_ns(file_read_text("/proc/pressure/io"));
	free(vmstat);
	sample_host(survey);
}

void survey_sample_memory(struct survey *survey)
{
	struct surveyed_cgroup *cgroup;

	if (monotonic_ns() - survey->host.trend.sampled_at <
	    (survey->job->on_demand ? SAMPLE_ON_DEMAND_NS : SAMPLE_NS))
		return;
	dict_for_each(cgroup, &survey->cgroups) {
		char *stat = cgroup->follows_trend ? cgroup_read(cgroup, "memory.stat") : NULL;

		if (stat)
			trend_add(&cgroup->trend, unreclaimable(stat),
				  read_charged(survey, cgroup));
		free(stat);
	}
	sample_host(survey);
	survey->host.trend.sampled_at = monotonic_ns();
}

static u64 resident(const struct surveyed_process *process)
{
	return process->stat.resident_pages;
}

static u64 resident_growth(const struct surveyed_process *process)
{
	return process->more.resident_pages;
}

static u64 pages_read_in_scope(const struct surveyed_process *process)
{
	return process->in_scope ? MAX(process->more.major_faults,
				       process->more.read_bytes / (u64)getpagesize())
				 : 0;
}

/* `members` is NULL for the host. */
static void add_memory(struct survey *survey, const struct surveyed_cgroup *counted,
		       const struct surveyed_cgroup *members, struct limit_use *use)
{
	u64 kept = use->used - use->reclaimable;
	const struct surveyed_process *grower = NULL;

	use->stalled_ns = cgroup_rise(counted, memory_stalled_ns);
	use->io_stalled_ns = cgroup_rise(counted, io_stalled_ns);
	use->refaults = cgroup_rise(counted, refaults);
	use->swap_ins = cgroup_rise(counted, swap_ins);
	use->evictions = cgroup_rise(counted, evictions);
	use->kills = cgroup_rise(counted, kills);
	use->growth = trend_growth(&counted->trend);
	if (use->growth && use->used != UNKNOWN) {
		use->left_ns = (u64)MIN(1e18, (double)(use->limit - MIN(use->limit, kept)) *
						      NS_PER_SEC / (double)use->growth);
		grower = survey_largest(survey, members, resident_growth);
	}
	survey_blame(use, grower ?: survey_largest(survey, members, resident));
	use->dependent = survey_name(survey_largest(survey, members, pages_read_in_scope));
	survey_add(survey, use);
}

static void report_limit(struct survey *survey, const struct surveyed_cgroup *cgroup,
			 const char *resource, const char *file, u64 before, u64 after)
{
	u64 limit = read_bytes(survey, cgroup, file), used;
	struct limit_use use;

	if (limit == UNLIMITED)
		return;
	used = read_charged(survey, cgroup);
	use = cgroup_use(survey, cgroup, file, limit_use_of(resource, "bytes", used, limit));
	if (used != UNKNOWN && cgroup->trend.began_at)
		use.reclaimable = used - MIN(used, cgroup->trend.last);
	use.hits = counter_rise(before, after);
	use.total_hits = after;
	add_memory(survey, cgroup, cgroup, &use);
}

/* v1's limit is on memory and swap together. A limit of 0 only turns swap off. */
static void report_swap(struct survey *survey, const struct surveyed_cgroup *cgroup)
{
	bool v1 = cgroup_is_v1(cgroup);
	const char *file = v1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max";
	u64 limit = read_bytes(survey, cgroup, file), used;
	struct limit_use use;

	if (!limit || limit == UNLIMITED)
		return;
	used = read_bytes(survey, cgroup,
			  v1 ? "memory.memsw.usage_in_bytes" : "memory.swap.current");
	use = cgroup_use(survey, cgroup, file,
			 limit_use_of(v1 ? "memory_and_swap" : "swap", "bytes", used, limit));
	use.hits = cgroup_rise(cgroup, swap_hits);
	use.total_hits = cgroup->after.swap_hits;
	survey_blame(&use, survey_largest(survey, cgroup, resident));
	survey_add(survey, &use);
}

void survey_report_memory(struct survey *survey, struct surveyed_cgroup *cgroup)
{
	report_limit(survey, cgroup, "memory", max_file(cgroup), cgroup->before.max_hits,
		     cgroup->after.max_hits);
	if (!cgroup_is_v1(cgroup))
		report_limit(survey, cgroup, "memory_high", "memory.high", cgroup->before.high_hits,
			     cgroup->after.high_hits);
	report_swap(survey, cgroup);
	trend_restart(&cgroup->trend);
}

void survey_report_host_memory(struct survey *survey)
{
	char *meminfo = file_read_text("/proc/meminfo");
	u64 total = number_after_key(meminfo, "MemTotal:");
	u64 available = number_after_key(meminfo, "MemAvailable:");
	u64 swap = number_after_key(meminfo, "SwapTotal:");
	u64 free_swap = number_after_key(meminfo, "SwapFree:");
	struct limit_use use;

	free(meminfo);
	if (total == UNKNOWN || available > total) {
		survey_miss(survey, missed_memory,
			    "cannot read the host's memory in /proc/meminfo");
		return;
	}
	use = limit_use_of("memory", "bytes", (total - available) * KIB, total * KIB);
	use.setting = "/proc/meminfo";
	use.reclaimable = 0;
	use.hits = cgroup_rise(&survey->host, max_hits);
	use.total_hits = survey->host.after.max_hits;
	add_memory(survey, &survey->host, NULL, &use);
	trend_restart(&survey->host.trend);
	if (!swap || swap == UNKNOWN || free_swap > swap)
		return;
	use = limit_use_of("swap", "bytes", (swap - free_swap) * KIB, swap * KIB);
	use.setting = "/proc/swaps";
	survey_add(survey, &use);
}
