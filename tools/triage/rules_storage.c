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
	for_each_ranked(row, triage, FROM_BIOTOP, LIST("disk"), "total_ns", NULL) {
		const char *disk = text_of(row, "disk");
		u64 mean = number_of(row, "total_ns") / MAX(number_of(row, "count"), 1), tail,
		    waited;

		if (!grade(share(triage, number_of(row, "total_ns")), WAITING_FOR_DISK))
			break;
		tail = tail_latency(triage, disk);
		if (!is_slow(triage, disk, mean) && (tail == UNKNOWN || tail < SLOW_TAIL_NS))
			continue;
		waited = time_waited_for(triage, disk);
		find(triage, grade(share(triage, waited), WAITING_FOR_DISK), waited,
		     "%s takes %s for a request, and %s uses it most", disk, duration(triage, mean),
		     process_name(triage, row, 1));
		explain(triage,
			"It served %.0f requests and %s a second, with a p99 of %s; most of the time went to %s.",
			per_second(triage, number_of(row, "count")),
			size(triage, (u64)per_second(triage, number_of(row, "bytes"))),
			tail == UNKNOWN ? "unknown" : duration(triage, tail),
			number_of(row, "writeback")
				? "writeback"
				: words(triage, "%s requests", text_of(row, "op")));
		fact_text(subject(triage), "disk", disk);
		blame_row(triage, row);
		cite(triage, row, LIST("count", "bytes", "total_ns"));
		fact_number(evidence(triage), "mean_ns", mean);
		fact_number(evidence(triage), "p99_ns", tail);
		suggest(triage, "biolatency -d %s --slowest 10", quoted(triage, disk));
	}
}

static void disk_latency_by_counters(struct triage *triage)
{
	disk_use_vec disks = disk_use_by_disk(&triage->counters);

	vec_for_each(disk, &disks) {
		enum severity severity = grade(share(triage, disk->total_ns), WAITING_FOR_DISK);
		u64 mean = disk->total_ns / MAX(disk->requests, 1);

		if (!severity || !is_slow(triage, disk->name, mean))
			continue;
		find(triage, severity, disk->total_ns, "%s takes %s for a request", disk->name,
		     duration(triage, mean));
		explain(triage,
			"It served %.0f requests a second; the time includes their wait in the queue.",
			per_second(triage, disk->requests));
		fact_text(subject(triage), "disk", disk->name);
		fact_number(evidence(triage), "mean_ns", mean);
		suggest(triage, "biotop -d %s", quoted(triage, disk->name));
	}
	vec_free(&disks);
}

/* These two only tell the caller to ask in another way. */
static bool is_fault(const struct tally_row *row)
{
	return text_of(row, "error") &&
	       !text_is_among(row, "error", LIST("EOPNOTSUPP", "EAGAIN")) &&
	       !text_is_among(row, "op", LIST("driver_in", "driver_out"));
}

static void disk_errors(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_BIOTOP, LIST("disk"), "count", is_fault) {
		const char *disk = text_of(row, "disk");
		u64 count = number_of(row, "count");

		find(triage, SEVERITY_CRITICAL, triage->window, "%s failed %llu request%s", disk,
		     count, plural(count));
		explain(triage, "Most were %s requests of %s, with %s (%s).", text_of(row, "op"),
			process_name(triage, row, 1), text_of(row, "error"),
			text_of(row, "status"));
		fact_text(subject(triage), "disk", disk);
		blame_row(triage, row);
		cite(triage, row, LIST("count"));
		fact_text(evidence(triage), "error", text_of(row, "error"));
		suggest(triage, "biosnoop -d %s --count-by error,op,sector,comm",
			quoted(triage, disk));
	}
}

static void memory_by_counters(struct triage *triage)
{
	u64 stalled = pressure_ns(&triage->counters, PRESSURE_MEMORY);
	u64 available = counter_at(&triage->counters.after[PROC_MEMINFO], "MemAvailable", 0) << 10;

	if (stalled == UNKNOWN || !grade(share(triage, stalled), MEMORY_PRESSURE))
		return;
	find(triage, grade(share(triage, stalled), MEMORY_PRESSURE), stalled,
	     "threads stall for want of memory");
	explain(triage,
		"Some thread was reclaiming, or reading back what was evicted, %.0f%% of the time. The host has %s available.",
		share(triage, stalled), size(triage, available));
	fact_number(evidence(triage), "pressure_ns", stalled);
	fact_number(evidence(triage), "available_bytes", available);
	suggest(triage, "cachestat");
}

static void memory_pressure(struct triage *triage)
{
	size_t before = triage->incident.findings.len;

	for_each_ranked(row, triage, FROM_DRSNOOP, LIST("kind", "cgroup"), "latency_ns", NULL) {
		u64 stalled = number_of(row, "latency_ns");
		enum severity severity = grade(share(triage, stalled), RECLAIMING);
		const char *name = process_name(triage, row, 1);

		if (!severity)
			break;
		if (text_is(row, "kind", "cgroup"))
			find(triage, severity, stalled, "%s stalls at a memory limit, in cgroup %s",
			     name, text_of(row, "cgroup") ?: "[unknown]");
		else
			find(triage, severity, stalled,
			     "the host is short of memory, and %s stalls the most", name);
		explain(triage, "Threads stopped %llu times, for %s in all, to reclaim %s.",
			row->records, duration(triage, stalled), size_of(triage, row, "bytes"));
		cite(triage, row, LIST("records", "latency_ns", "bytes"));
		suggest(triage, "cachestat%s", blame_row(triage, row));
		suggest(triage, "drsnoop --count-by kind,cgroup,comm");
	}
	/* Reading back evicted pages stalls threads too, but only the whole host's is known. */
	if (triage->incident.findings.len == before && !job_scope(triage->job)->config.narrowed)
		memory_by_counters(triage);
}

static void oom_kills(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_OOMKILL, LIST("comm", "limit_cgroup"), "records", NULL) {
		const char *limit = text_of(row, "limit_cgroup");

		find(triage, SEVERITY_CRITICAL, triage->window * row->records,
		     "%s was killed for want of memory", process_name(triage, row, row->records));
		explain(triage, "It held %s of the %s %s.", size_of(triage, row, "rss_bytes"),
			size_of(triage, row, "limit_bytes"),
			limit ? words(triage, "limit of cgroup %s", limit) : "of the host");
		blame_row(triage, row);
		fact_text(subject(triage), "limit_cgroup", limit);
		cite(triage, row, LIST("records", "rss_bytes", "limit_bytes"));
		suggest(triage, "oomkill");
	}
}

static void oom_kills_by_counters(struct triage *triage)
{
	u64 kills = counter_change(&triage->counters, PROC_VMSTAT, "oom_kill", 0);

	if (!kills)
		return;
	find(triage, SEVERITY_CRITICAL, triage->window * kills, "%llu kill%s for want of memory",
	     kills, plural(kills));
	explain(triage, "The kernel's log names the victims.");
	fact_number(evidence(triage), "count", kills);
	suggest(triage, "oomkill");
}

const struct rule storage_rules[] = {
	{ "disk-latency", FROM_BIOTOP, disk_latency, disk_latency_by_counters },
	{ "disk-errors", FROM_BIOTOP, disk_errors },
	{ "memory-pressure", FROM_DRSNOOP, memory_pressure, memory_by_counters },
	{ "oom-kill", FROM_OOMKILL, oom_kills, oom_kills_by_counters },
	{},
};
