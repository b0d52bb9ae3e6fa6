// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Disks and memory. */
#include "tools/triage/rule.h"

#include "common/sys/file.h"

static bool is_slow(struct triage *triage, const char *disk, u64 mean)
{
	u64 rotational = 0;

	read_number(words(triage, "/sys/block/%s/queue/rotational", disk), &rotational);
	return mean >= (rotational ? SLOW_SPINDLE_NS : SLOW_SSD_NS);
}

static u64 tail_latency(struct triage *triage, const char *disk)
{
	const struct tally_row *row;

	dict_for_each(row, &triage->sources[FROM_BIOLATENCY].tally.rows)
		if (text_is(row, "disk", disk))
			return hist_percentile(row->hist, 990);
	return UNKNOWN;
}

/* Writeback in the background holds nobody up, so it counts only as far as threads waited. */
static u64 time_waited_for(struct triage *triage, const char *disk)
{
	u64 direct = 0, writeback = 0;
	const struct tally_row *row;

	dict_for_each(row, &triage->sources[FROM_BIOTOP].tally.rows)
		if (text_is(row, "disk", disk))
			*(number_of(row, "writeback") ? &writeback : &direct) +=
				number_of(row, "total_ns");
	return direct + MIN(writeback, total_of(triage, FROM_THREADTIME, "disk_ns", NULL));
}

static void disk_latency(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_BIOTOP, KEYS("disk"), "total_ns", NULL) {
		const char *disk = text_of(row, "disk");
		u64 mean = number_of(row, "total_ns") / MAX(number_of(row, "count"), 1), tail,
		    waited;
		struct finding *finding;

		if (!grade(share(triage, number_of(row, "total_ns")), WAITING_FOR_DISK))
			break;
		tail = tail_latency(triage, disk);
		if (!is_slow(triage, disk, mean) && (tail == UNKNOWN || tail < SLOW_TAIL_NS))
			continue;
		waited = time_waited_for(triage, disk);
		finding = find(triage, grade(share(triage, waited), WAITING_FOR_DISK), waited,
			       words(triage, "%s takes %s for a request, and %s uses it most", disk,
				     duration(triage, mean), process_name(triage, row, 1)));
		finding->detail = words(
			triage,
			"It served %.0f requests and %s a second, with a p99 of %s; most of the time went to %s.",
			per_second(triage, number_of(row, "count")),
			size(triage, (u64)per_second(triage, number_of(row, "bytes"))),
			tail == UNKNOWN ? "unknown" : duration(triage, tail),
			number_of(row, "writeback")
				? "writeback"
				: words(triage, "%s requests", text_of(row, "op")));
		fact_text(&finding->subject, "disk", disk);
		blame_row(triage, finding, row);
		cite(finding, row, KEYS("count", "bytes", "total_ns"));
		fact_number(&finding->evidence, "mean_ns", mean);
		fact_number(&finding->evidence, "p99_ns", tail);
		suggest(triage, finding, "biolatency -d %s --slowest 10", quoted(triage, disk));
	}
}

static void disk_latency_by_counters(struct triage *triage)
{
	disk_use_vec disks = disk_use_by_disk(&triage->counters);

	vec_for_each(disk, &disks) {
		enum severity severity = grade(share(triage, disk->total_ns), WAITING_FOR_DISK);
		u64 mean = disk->total_ns / MAX(disk->requests, 1);
		struct finding *finding;

		if (!severity || !is_slow(triage, disk->name, mean))
			continue;
		finding = find(triage, severity, disk->total_ns,
			       words(triage, "%s takes %s for a request", disk->name,
				     duration(triage, mean)));
		finding->detail = words(
			triage,
			"It served %.0f requests a second; the time includes their wait in the queue.",
			per_second(triage, disk->requests));
		fact_text(&finding->subject, "disk", disk->name);
		fact_number(&finding->evidence, "mean_ns", mean);
		suggest(triage, finding, "biotop -d %s", quoted(triage, disk->name));
	}
	vec_free(&disks);
}

/* These two only tell the caller to ask in another way. */
static bool is_fault(const struct tally_row *row)
{
	return text_of(row, "error") && !text_is_among(row, "error", " EOPNOTSUPP EAGAIN ") &&
	       !text_is_among(row, "op", " driver_in driver_out ");
}

static void disk_errors(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_BIOTOP, KEYS("disk"), "count", is_fault) {
		const char *disk = text_of(row, "disk");
		u64 count = number_of(row, "count");
		struct finding *finding =
			find(triage, SEVERITY_CRITICAL, triage->window,
			     words(triage, "%s failed %llu request%s", disk, count, plural(count)));

		finding->detail = words(triage, "Most were %s requests of %s, with %s (%s).",
					text_of(row, "op"), process_name(triage, row, 1),
					text_of(row, "error"), text_of(row, "status"));
		fact_text(&finding->subject, "disk", disk);
		blame_row(triage, finding, row);
		cite(finding, row, KEYS("count"));
		fact_text(&finding->evidence, "error", text_of(row, "error"));
		suggest(triage, finding, "biosnoop -d %s --count-by error,op,sector,comm",
			quoted(triage, disk));
	}
}

static void memory_by_counters(struct triage *triage)
{
	u64 stalled = pressure_ns(&triage->counters, PRESSURE_MEMORY);
	u64 available = counter_at(&triage->counters.after[PROC_MEMINFO], "MemAvailable", 0) << 10;
	struct finding *finding;

	if (stalled == UNKNOWN || !grade(share(triage, stalled), MEMORY_PRESSURE))
		return;
	finding = find(triage, grade(share(triage, stalled), MEMORY_PRESSURE), stalled,
		       "threads stall for want of memory");
	finding->detail = words(
		triage,
		"Some thread was reclaiming, or reading back what was evicted, %.0f%% of the time. The host has %s available.",
		share(triage, stalled), size(triage, available));
	fact_number(&finding->evidence, "pressure_ns", stalled);
	fact_number(&finding->evidence, "available_bytes", available);
	suggest(triage, finding, "cachestat");
}

static void memory_pressure(struct triage *triage)
{
	size_t before = triage->incident.findings.len;

	for_each_ranked(row, triage, FROM_DRSNOOP, KEYS("kind", "cgroup"), "latency_ns", NULL) {
		u64 stalled = number_of(row, "latency_ns");
		enum severity severity = grade(share(triage, stalled), RECLAIMING);
		const char *name = process_name(triage, row, 1);
		struct finding *finding;

		if (!severity)
			break;
		finding =
			find(triage, severity, stalled,
			     text_is(row, "kind", "cgroup")
				     ? words(triage, "%s stalls at a memory limit, in cgroup %s",
					     name, text_of(row, "cgroup") ?: "[unknown]")
				     : words(triage,
					     "the host is short of memory, and %s stalls the most",
					     name));
		finding->detail =
			words(triage, "Threads stopped %llu times, for %s in all, to reclaim %s.",
			      row->records, duration(triage, stalled),
			      size(triage, number_of(row, "bytes")));
		cite(finding, row, KEYS("records", "latency_ns", "bytes"));
		suggest(triage, finding, "cachestat%s", blame_row(triage, finding, row));
		suggest(triage, finding, "drsnoop --count-by kind,cgroup,comm");
	}
	/* Reading back what kswapd has evicted stalls a thread too. The figure is the whole host's.
	 */
	if (triage->incident.findings.len == before && !job_scope(triage->job)->config.narrowed)
		memory_by_counters(triage);
}

static void oom_kills(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_OOMKILL, KEYS("comm", "limit_cgroup"), "records", NULL) {
		const char *limit = text_of(row, "limit_cgroup");
		struct finding *finding =
			find(triage, SEVERITY_CRITICAL, triage->window * row->records,
			     words(triage, "%s was killed for want of memory",
				   process_name(triage, row, row->records)));

		finding->detail =
			words(triage, "It held %s of the %s %s.",
			      size(triage, number_of(row, "rss_bytes")),
			      size(triage, number_of(row, "limit_bytes")),
			      limit ? words(triage, "limit of cgroup %s", limit) : "of the host");
		blame_row(triage, finding, row);
		fact_text(&finding->subject, "limit_cgroup", limit);
		cite(finding, row, KEYS("records", "rss_bytes", "limit_bytes"));
		suggest(triage, finding, "oomkill");
	}
}

static void oom_kills_by_counters(struct triage *triage)
{
	u64 kills = counter_change(&triage->counters, PROC_VMSTAT, "oom_kill", 0);
	struct finding *finding;

	if (!kills)
		return;
	finding = find(triage, SEVERITY_CRITICAL, triage->window * kills,
		       words(triage, "%llu kill%s for want of memory", kills, plural(kills)));
	finding->detail = "The kernel's log names the victims.";
	fact_number(&finding->evidence, "count", kills);
	suggest(triage, finding, "oomkill");
}

const struct rule storage_rules[] = {
	{ "disk-latency", FROM_BIOTOP, disk_latency, disk_latency_by_counters },
	{ "disk-errors", FROM_BIOTOP, disk_errors },
	{ "memory-pressure", FROM_DRSNOOP, memory_pressure, memory_by_counters },
	{ "oom-kill", FROM_OOMKILL, oom_kills, oom_kills_by_counters },
	{},
};
