// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A cgroup's I/O limit, and not the disk, is what it waits for. */
#include "tools/triage/rule_limit.h"

static u64 io_waited(const struct snapshot *snapshot, const struct limits_row *row)
{
	return MAX(row->stalled_ns, limit_longest_wait(snapshot, row, row->pid, true));
}

/* Bursts are throttled at an average under the limit. Then the disk does not account for the wait.
 */
static bool is_throttled(const struct snapshot *snapshot, const struct limits_row *row)
{
	double percent = counters_percent(row->used, row->limit);
	u64 waited, in_disk = 0;

	if (!limit_is(row, "read_bps", "write_bps", "read_iops", "write_iops") ||
	    percent < IO_LIMIT_IN_USE)
		return false;
	if (percent >= AT_IO_LIMIT)
		return true;
	waited = io_waited(snapshot, row);
	vec_for_each(disk, &snapshot->host.disks)
		if (text_is(disk->name, row->disk))
			in_disk = disk->total_ns;
	return rule_grade(window_percent(snapshot, waited), WAITING_FOR_IO_LIMIT) &&
	       in_disk < waited / 2;
}

/* Of a cgroup's limits, the nearest is the one that holds it. */
static bool has_nearer_limit(const struct snapshot *snapshot, const struct limits_row *row)
{
	for (const struct limits_row *other = snapshot->limits.at; other < row; other++)
		if ((cgroup_is_within(other->cgroup, row->cgroup) ||
		     cgroup_is_within(row->cgroup, other->cgroup)) &&
		    is_throttled(snapshot, other))
			return true;
	return false;
}

static void io_throttling(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits) {
		u64 waited;
		const char *scope;

		if (!is_throttled(snapshot, row) || has_nearer_limit(snapshot, row) ||
		    (snapshot->narrowed && row->pid && !row->in_scope &&
		     window_percent(snapshot, limit_longest_wait(snapshot, row, 0, true)) <
			     VICTIM_WAITS))
			continue;
		waited = io_waited(snapshot, row);
		add_finding(
			out,
			MAX(rule_grade(window_percent(snapshot, waited), WAITING_FOR_IO_LIMIT),
			    SEVERITY_WARNING),
			waited, "%s is held to %s %s a second on %s by %s", limit_user(out, row),
			limit_amount(out, row, row->limit),
			incident_text(out, "%s%s",
				      limit_is(row, "read_bps", "write_bps") ? "of " : "",
				      limit_is(row, "read_bps", "read_iops") ? "reads" : "writes"),
			row->disk, base_name(row->setting));
		explain(out, "%s has \"%s\", and the cgroup did %s a second.%s", row->setting,
			row->value, limit_amount(out, row, row->used),
			waited ? incident_text(out, " It waited for I/O %.0f%% of the time.",
					       MIN(window_percent(snapshot, waited), 100.0))
			       : "");
		scope = finding_blame_process(snapshot, out, row->pid, row->comm,
					      row->process_cgroup);
		fact_text(subject(out), "limit_cgroup", row->cgroup);
		fact_text(subject(out), "disk", row->disk);
		limit_cite(out, row);
		fact_number(evidence(out), "stalled_ns", waited);
		limit_add_waiters(snapshot, out, row, row->pid);
		suggest(out, "limits%s", scope);
		suggest(out, "biotop -C -d %s", format_quoted(out, row->disk));
	}
}

static bool missed_io(const struct snapshot *snapshot)
{
	return snapshot->limits_missed.io;
}

const struct rule io_limits_rules[] = {
	{ "io-throttling", FROM_LIMITS, io_throttling, .missed = missed_io },
	{},
};
