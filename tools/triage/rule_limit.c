// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule_limit.h"

double limit_kept_percent(const struct limits_row *row)
{
	return counters_percent(row->used - MIN(row->used, row->reclaimable), row->limit);
}

bool cgroup_is_within(const char *cgroup, const char *ancestor)
{
	const char *rest = cgroup && ancestor ? after_prefix(cgroup, ancestor) : NULL;

	return rest && (!*rest || *rest == '/' || streq(ancestor, "/"));
}

const char *limit_amount(struct incident *out, const struct limits_row *row, u64 amount)
{
	if (text_is_among(row->unit, LIST("bytes", "bytes_per_second")))
		return format_size(out, amount);
	return incident_text(out, "%llu", amount);
}

const char *limit_time_left(struct incident *out, const struct limits_row *row)
{
	u64 seconds = (row->left_ns + NS_PER_SEC - 1) / NS_PER_SEC;

	if (seconds < 120)
		return incident_text(out, "%llu s", seconds);
	return incident_text(out, "%llu min", seconds / 60);
}

const char *limit_user(struct incident *out, const struct limits_row *row)
{
	if (row->pid)
		return format_process(out, row->pid, row->comm, 1);
	return row->cgroup ? incident_text(out, "cgroup %s", row->cgroup) : "the host";
}

void limit_cite(struct incident *out, const struct limits_row *row)
{
	fact_text(evidence(out), "resource", row->resource);
	cite(out, row, used);
	cite(out, row, limit);
	fact_text(evidence(out), "setting", row->setting);
}

static bool is_under(const struct threadtime_row *process, const struct limits_row *row, u64 pid)
{
	return (pid && process->pid == pid) || cgroup_is_within(process->cgroup, row->cgroup);
}

u64 limit_longest_wait(const struct snapshot *snapshot, const struct limits_row *row, u64 pid,
		       bool for_disks)
{
	u64 longest = 0;

	vec_for_each(process, &snapshot->threadtime)
		if (is_under(process, row, pid))
			longest = MAX(longest, process->max_memory_ns +
						       (for_disks ? process->max_disk_ns : 0));
	return MIN(longest, snapshot->window_ns);
}

void limit_add_waiters(const struct snapshot *snapshot, struct incident *out,
		       const struct limits_row *row, u64 pid)
{
	vec_for_each(process, &snapshot->threadtime)
		if (is_under(process, row, pid) &&
		    window_percent(snapshot, process->disk_ns + process->memory_ns) >= VICTIM_WAITS)
			finding_victim(snapshot, out, process->pid, process->comm, process->cgroup);
}
