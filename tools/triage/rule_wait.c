// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule_wait.h"

bool wait_has_lasted(const struct snapshot *snapshot, u64 ns)
{
	return is_long(snapshot, ns, STUCK_NS) || window_percent(snapshot, ns) >= STUCK_PERCENT;
}

bool wait_is_stop(const char *kind)
{
	return text_is_among(kind, LIST("stopped", "traced", "frozen"));
}

bool wait_is_stuck(const struct waitchain_row *row)
{
	return row->ongoing && row->stuck;
}

const char *waiter_name(struct incident *out, const struct waitchain_row *row)
{
	return format_process(out, row->pid, row->process_comm, 1);
}

void wait_add_victim(const struct snapshot *snapshot, struct incident *out,
		     const struct waitchain_row *row)
{
	finding_victim(snapshot, out, row->pid, row->process_comm, row->cgroup);
}

bool wait_is_behind(const struct waitchain_row *row, u64 pid)
{
	return wait_is_stuck(row) && (row->root_pid ?: row->pid) == pid && !wait_is_stop(row->kind);
}

struct sufferers sufferers_behind(const struct snapshot *snapshot, u64 pid)
{
	struct sufferers found = {};

	vec_for_each(row, &snapshot->waitchain) {
		if (!wait_is_behind(row, pid))
			continue;
		found.threads += row->threads;
		found.cost_ns += row->threads * MIN(row->wait_ns, snapshot->window_ns);
		found.concern_scope |= row->in_scope || row->holder_in_scope || row->root_in_scope;
	}
	return found;
}

void wait_add_victims_behind(const struct snapshot *snapshot, struct incident *out, u64 pid)
{
	vec_for_each(row, &snapshot->waitchain)
		if (wait_is_behind(row, pid))
			wait_add_victim(snapshot, out, row);
}
