// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

static bool is_slow(const struct snapshot *snapshot, const char *disk, u64 mean)
{
	vec_for_each(rotating, &snapshot->rotating_disks)
		if (text_is(*rotating, disk))
			return mean >= SLOW_SPINDLE_NS;
	return mean >= SLOW_SSD_NS;
}

static u64 tail_latency(const struct snapshot *snapshot, const char *disk)
{
	vec_for_each(row, &snapshot->biolatency)
		if (text_is(row->disk, disk))
			return hist_percentile(row->hist, 990);
	return UNKNOWN;
}

static u64 request_ns(const struct biotop_row *row)
{
	return row->total_ns + row->queue_ns;
}

/* One process's requests. */
struct process_io {
	bool uses_disk;
	u64 direct_ns, elsewhere_ns;
};

/* What the scope suffers from one disk. */
struct disk_waits {
	u64 count, request_ns, waited;
	VEC(const struct threadtime_row *) victims;
};

static int most_disk_time_first(const void *left, const void *right)
{
	return COMPARE((*(const struct threadtime_row *const *)right)->disk_ns,
		       (*(const struct threadtime_row *const *)left)->disk_ns);
}

/*
 * A thread may wait for far more than its own requests, as for a journal's commit; and with
 * asynchronous I/O for less. Writeback holds nobody up, so it counts only as far as threads waited.
 */
static struct disk_waits waits_for(const struct snapshot *snapshot, const char *disk)
{
	u64 direct = 0, writeback = 0, slept = 0;
	struct disk_waits waits = {};
	struct dict processes = {};

	vec_for_each(row, &snapshot->biotop) {
		struct process_io *io =
			dict_put(&processes, &row->pid, sizeof(row->pid), sizeof(*io));

		if (!text_is(row->disk, disk)) {
			io->elsewhere_ns += request_ns(row);
			continue;
		}
		io->uses_disk = true;
		io->direct_ns += row->writeback ? 0 : request_ns(row);
		*(row->writeback ? &writeback : &direct) += request_ns(row);
		waits.count += row->count;
	}
	vec_for_each(row, &snapshot->threadtime) {
		const struct process_io *io = dict_get(&processes, &row->pid, sizeof(row->pid));
		u64 here;

		if (!io || !io->uses_disk || placement_of(snapshot, row->pid)->is_kernel_thread)
			continue;
		here = row->disk_ns - MIN(row->disk_ns, io->elsewhere_ns);
		slept += here;
		if (window_percent(snapshot, MAX(here, io->direct_ns)) >= DISK_VICTIM_PERCENT)
			vec_push(&waits.victims, row);
	}
	dict_free(&processes);
	vec_sort(&waits.victims, most_disk_time_first);
	waits.request_ns = direct + writeback;
	waits.waited =
		MAX(slept, direct + MIN(writeback, rows_total(&snapshot->threadtime, disk_ns)));
	return waits;
}

static struct biotop_row top_user(const struct snapshot *snapshot, const char *disk)
{
	for_each_ranked(row, &snapshot->host_biotop, GROUP_BY(disk, comm, cgroup), total_ns, NULL)
		if (text_is(row->disk, disk))
			return *row;
	return (struct biotop_row){};
}

/* A request has its thread's name, and the cgroup that its I/O is charged to. */
static struct threadtime_row process_of(const struct snapshot *snapshot,
					const struct biotop_row *io)
{
	vec_for_each(row, &snapshot->host_threadtime)
		if (io->pid && row->pid == io->pid)
			return *row;
	return (struct threadtime_row){ .pid = io->pid, .comm = io->comm, .cgroup = io->cgroup };
}

static const struct threadtime_row *other_victim(const struct disk_waits *waits,
						 const struct threadtime_row *user)
{
	vec_for_each(victim, &waits->victims)
		if ((*victim)->pid != user->pid && !text_is((*victim)->comm, user->comm))
			return *victim;
	return NULL;
}

static u64 retries_on(const struct snapshot *snapshot, const char *disk)
{
	vec_for_each(backlog, &snapshot->disk_backlogs)
		if (text_is(backlog->disk, disk))
			return backlog->retries;
	return 0;
}

/* What has not completed is in no row. */
static void hung_disks(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(backlog, &snapshot->disk_backlogs) {
		u64 count = backlog->in_flight + (snapshot->narrowed ? 0 : backlog->stuck);

		if (!count || !is_long(snapshot, backlog->oldest_ns, HUNG_REQUEST_NS))
			continue;
		add_finding(out, SEVERITY_CRITICAL, backlog->oldest_ns,
			    "%s has held a request for %s", backlog->disk,
			    format_duration(out, backlog->oldest_ns));
		explain(out, "It had %llu in flight at the end%s.", count,
			backlog->stuck ? ", and has completed none since before the trace" : "");
		fact_text(subject(out), "disk", backlog->disk);
		for_each_ranked(row, &snapshot->threadtime, GROUP_BY(pid), blocked_ns, NULL)
			if (is_long(snapshot, 2 * row->blocked_ns, HUNG_REQUEST_NS) && row->disk_ns)
				finding_victim(snapshot, out, row->pid, row->comm, row->cgroup);
		fact_number(evidence(out), "in_flight", count);
		fact_number(evidence(out), "in_flight_max_ns", backlog->oldest_ns);
		fact_number(evidence(out), "retries", backlog->retries);
		suggest(out, "biosnoop -d %s", format_quoted(out, backlog->disk));
	}
}

static void judge_disk(const struct snapshot *snapshot, struct incident *out,
		       const struct biotop_row *all, const struct disk_waits *waits)
{
	const char *disk = all->disk;
	struct biotop_row top = top_user(snapshot, disk);
	struct threadtime_row user = process_of(snapshot, &top);
	const struct threadtime_row *victim = other_victim(waits, &user);
	u64 count = MAX(all->count, 1), tail = tail_latency(snapshot, disk);
	u64 mean = MAX(request_ns(all) / count, waits->request_ns / MAX(waits->count, 1));
	bool slow_itself = is_slow(snapshot, disk, all->total_ns / count) ||
			   (tail != UNKNOWN && tail >= SLOW_TAIL_NS);

	if (!rule_grade(window_percent(snapshot, MAX(waits->request_ns, waits->waited)),
			WAITING_FOR_DISK) ||
	    !(slow_itself || is_slow(snapshot, disk, mean)))
		return;
	/* A bulk job that queues only behind itself harms nobody. */
	add_finding(out,
		    slow_itself || victim
			    ? rule_grade(window_percent(snapshot, waits->waited), WAITING_FOR_DISK)
			    : SEVERITY_INFO,
		    waits->waited, "%s takes %s for a request, and %s uses it most", disk,
		    format_duration(out, mean), format_process(out, user.pid, user.comm, 1));
	explain(out,
		"It served %.0f requests and %s a second, each after %s in the queue; most of the time went to %s.%s",
		per_second(snapshot, all->count),
		format_size(out, (u64)per_second(snapshot, all->bytes)),
		format_duration(out, all->queue_ns / count),
		top.writeback ? "writeback" : incident_text(out, "%s requests", top.op),
		victim ? incident_text(out, " %s waited %s for I/O.", victim->comm,
				       format_duration(out, victim->disk_ns))
		       : "");
	fact_text(subject(out), "disk", disk);
	finding_blame(snapshot, out, user.pid, user.comm, user.cgroup);
	vec_for_each(each, &waits->victims)
		if (!victim || (*each)->pid != user.pid)
			finding_victim(snapshot, out, (*each)->pid, (*each)->comm, (*each)->cgroup);
	cite(out, all, count);
	cite(out, all, bytes);
	cite(out, all, total_ns);
	cite(out, all, queue_ns);
	fact_number(evidence(out), "mean_ns", mean);
	fact_number(evidence(out), "p99_ns", tail);
	fact_number(evidence(out), "retries", retries_on(snapshot, disk));
	suggest(out, "biolatency -Q -d %s --slowest 10", format_quoted(out, disk));
	if (victim)
		suggest_for_host(out, "biotop -C -d %s", format_quoted(out, disk));
}

static void disk_latency(const struct snapshot *snapshot, struct incident *out)
{
	hung_disks(snapshot, out);
	for_each_ranked(row, &snapshot->host_biotop, GROUP_BY(disk), total_ns, NULL) {
		struct disk_waits waits = waits_for(snapshot, row->disk);

		judge_disk(snapshot, out, row, &waits);
		vec_free(&waits.victims);
	}
}

static void disk_latency_by_counters(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(disk, &snapshot->host.disks) {
		enum severity severity =
			rule_grade(window_percent(snapshot, disk->total_ns), WAITING_FOR_DISK);
		u64 mean = disk->total_ns / MAX(disk->requests, 1);

		if (!severity || !is_slow(snapshot, disk->name, mean))
			continue;
		add_finding(out, severity, disk->total_ns, "%s takes %s for a request", disk->name,
			    format_duration(out, mean));
		explain(out,
			"It served %.0f requests a second; the time includes their wait in the queue.",
			per_second(snapshot, disk->requests));
		fact_text(subject(out), "disk", disk->name);
		fact_number(evidence(out), "mean_ns", mean);
		suggest(out, "biotop -d %s", format_quoted(out, disk->name));
	}
}

/* These two only tell the caller to ask in another way. */
static bool is_fault(const struct biotop_row *row)
{
	return row->error && !text_is_among(row->error, LIST("EOPNOTSUPP", "EAGAIN")) &&
	       !text_is_among(row->op, LIST("driver_in", "driver_out"));
}

static void disk_errors(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->biotop, GROUP_BY(disk), count, is_fault) {
		const char *disk = row->disk;
		u64 count = row->count;

		add_finding(out, SEVERITY_CRITICAL, snapshot->window_ns, "%s failed %llu request%s",
			    disk, count, plural(count));
		explain(out, "Most were %s requests of %s, with %s (%s).", row->op,
			format_process(out, row->pid, row->comm, 1), row->error, row->status);
		fact_text(subject(out), "disk", disk);
		finding_blame_process(snapshot, out, row->pid, row->comm, row->cgroup);
		cite(out, row, count);
		fact_text(evidence(out), "error", row->error);
		suggest(out, "biosnoop -d %s --count-by error,op,sector,comm",
			format_quoted(out, disk));
	}
}

const struct rule disk_rules[] = {
	{ "disk-latency", FROM_BIOTOP, disk_latency, disk_latency_by_counters,
	  .also_needs = SOURCE_BIT(FROM_BIOLATENCY) },
	{ "disk-errors", FROM_BIOTOP, disk_errors },
	{},
};
