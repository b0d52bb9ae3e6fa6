// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Counters are a second witness. One that is alarming, and that neither a finding nor the trace
 * accounts for, is a finding itself: the other rules have a blind spot, or their tools did not run.
 */
#include "tools/triage/rule.h"

static bool has_found(const struct incident *out, const char *const *kinds)
{
	vec_for_each(finding, &out->findings)
		if (text_is_among((*finding)->kind, kinds))
			return true;
	return false;
}

/* It names no cause, so any finding that does goes first. */
static void add_unexplained(struct incident *out, u64 cost_ns, const char *counter,
			    const char *title)
{
	add_finding(out, SEVERITY_WARNING, cost_ns, "%s", title);
	latest_finding(out)->rank_ns = 0;
	fact_text(evidence(out), "counter", counter);
}

static void pressure(const struct snapshot *snapshot, struct incident *out, const char *resource,
		     u64 stalled, u64 accounted, const char *command)
{
	if (stalled == UNKNOWN || window_percent(snapshot, stalled) < ALARMING_STALL_PERCENT ||
	    2 * accounted >= stalled)
		return;
	add_unexplained(
		out, stalled, incident_text(out, "/proc/pressure/%s", resource),
		incident_text(out,
			      "%s pressure is %.0f%%, and nothing that was seen accounts for it",
			      resource, MIN(window_percent(snapshot, stalled), 100)));
	explain(out, "By /proc/pressure/%s some task was stalled for %s, of which %s was seen.",
		resource, format_duration(out, stalled), format_duration(out, accounted));
	fact_number(evidence(out), "pressure_ns", stalled);
	suggest(out, "%s", command);
}

static void pressures(const struct snapshot *snapshot, struct incident *out)
{
	const struct host_use *host = &snapshot->host;
	u64 queued = rows_total(&snapshot->threadtime, runqueue_ns) +
		     rows_total(&snapshot->threadtime, throttled_ns);
	/* Without a trace, niced work on spare CPUs is known by the time that it ran. */
	u64 niced = (u64)(host->cpus.of[MODE_NICE] / 100 * (double)host->span_ns);

	if (!has_found(out, LIST("cpu-saturation", "cpu-confined", "cpu-throttling")))
		pressure(snapshot, out, "cpu", host->cpu_pressure_ns, MAX(queued, niced),
			 "runqslower");
	if (!has_found(out, LIST("memory-pressure", "cache-thrashing", "oom-kill")))
		pressure(snapshot, out, "memory", host->memory_pressure_ns,
			 rows_total(&snapshot->drsnoop, latency_ns), "cachestat");
	if (!has_found(out, LIST("disk-latency", "disk-errors", "io-throttling", "cache-thrashing",
				 "memory-pressure", "stuck-task", "blocked")))
		pressure(snapshot, out, "io", host->io_pressure_ns,
			 MAX(rows_total(&host->disks, total_ns),
			     rows_total(&snapshot->biotop, total_ns)),
			 "offcputime --state 2");
}

static void errors(const struct snapshot *snapshot, struct incident *out)
{
	const struct host_use *host = &snapshot->host;
	const struct {
		const char *counter, *what, *kind, *command;
		u64 count, alarming;
	} counts[] = {
		{ "oom_kill", "kills for lack of memory", "oom-kill", "oomkill", host->oom_kills,
		  1 },
		{ "ListenOverflows", "overflows of a listen queue", "listen-overflow", "sockq",
		  host->listen_overflows, ALARMING_ERRORS },
		{ "RcvbufErrors", "datagrams dropped at a full socket", "udp-drops", "sockq",
		  host->udp_buffer_errors, ALARMING_ERRORS },
		{ "/proc/net/dev", "errors on network interfaces", "", "tcpretrans",
		  host->interface_errors, ALARMING_ERRORS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (counts[i].count < counts[i].alarming || has_found(out, LIST(counts[i].kind)))
			continue;
		add_unexplained(out, 0, counts[i].counter,
				incident_text(out, "the kernel counted %s", counts[i].what));
		explain(out, "%s rose by %llu, and no other finding accounts for that.",
			counts[i].counter, counts[i].count);
		fact_number(evidence(out), "count", counts[i].count);
		suggest(out, "%s", counts[i].command);
	}
}

/* Waits for I/O that no disk saw, as on a network filesystem or behind a limit that is not known.
 */
static void waits_without_requests(const struct snapshot *snapshot, struct incident *out)
{
	u64 requests = rows_total(&snapshot->host_biotop, total_ns) +
		       rows_total(&snapshot->host_biotop, queue_ns);

	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), disk_ns, NULL) {
		if (window_percent(snapshot, row->max_disk_ns) < ALARMING_STALL_PERCENT ||
		    4 * requests >= row->max_disk_ns ||
		    findings_name(out, row->comm, row->cgroup) ||
		    placement_of(snapshot, row->pid)->is_kernel_thread)
			continue;
		add_unexplained(
			out, row->disk_ns, "disk_ns",
			incident_text(out, "%s waits for I/O that no disk accounts for",
				      format_process(out, row->pid, row->comm, row->members)));
		explain(out,
			"One of its threads waited %s, while the host's block requests took %s in all. It may be a network or FUSE filesystem.",
			format_duration(out, row->max_disk_ns), format_duration(out, requests));
		cite(out, row, max_disk_ns);
		suggest(out, "offcputime --state 2%s", finding_blame_service(snapshot, out, row));
	}
}

static void unexplained(const struct snapshot *snapshot, struct incident *out)
{
	if (!snapshot->sources[FROM_BIOTOP].failure)
		waits_without_requests(snapshot, out);
	/* The host's counters may be anyone's. */
	if (snapshot->narrowed)
		return;
	pressures(snapshot, out);
	errors(snapshot, out);
}

const struct rule unexplained_rules[] = {
	{ "unexplained", FROM_COUNTERS, unexplained },
	{},
};
