// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The rule resource-limit, and its findings about what is counted: descriptors, tasks, ports. */
#include "tools/triage/rule_exhaustion.h"

static bool same_service(const struct limits_row *a, const struct limits_row *b)
{
	return text_is(a->resource, b->resource) && text_is(a->comm, b->comm) &&
	       (a->cgroup == b->cgroup || text_is(a->cgroup, b->cgroup));
}

/* Info stands for no finding. */
static enum severity grade_count(const struct exhaustion *it)
{
	const struct limits_row *row = it->row;
	double percent = counters_percent(row->used, row->limit);

	if (it->failures || (row->hits && percent >= NEARLY_USED_UP))
		return SEVERITY_CRITICAL;
	if (row->hits)
		return SEVERITY_WARNING;
	/* A small limit is a sandbox's, and is meant to be reached. */
	if (percent < NEARLY_USED_UP || row->limit < SMALLEST_LIMIT ||
	    (it->resource->is_shared && it->snapshot->narrowed && !row->in_scope))
		return SEVERITY_INFO;
	return row->used >= row->limit ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

/* A pool's workers share a finding, which is the first's. */
static bool follows_a_sibling(const struct exhaustion *it)
{
	for (const struct limits_row *row = it->snapshot->limits.at; row < it->row; row++) {
		struct exhaustion sibling;

		if (!it->resource->is_own || !same_service(row, it->row))
			continue;
		sibling = exhaustion_of(it->snapshot, row);
		if (grade_count(&sibling) >= grade_count(it))
			return true;
	}
	return false;
}

static const char *owner_text(const struct exhaustion *it, struct incident *out)
{
	if (limit_is(it->row, "pids"))
		return incident_text(out, "cgroup %s", it->row->cgroup);
	if (limit_is(it->row, "user_tasks", "inotify", "watches"))
		return incident_text(out, "uid %llu", it->row->uid);
	return it->resource->is_own ? limit_user(out, it->row) : "the host";
}

static void count_limit(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	enum severity severity = grade_count(it);
	const char *scope;

	if (!severity || follows_a_sibling(it))
		return;
	exhaustion_begin(it, out, severity,
			 incident_text(out, "%s has used %s of its %s %s (%s)%s",
				       owner_text(it, out), limit_amount(out, row, row->used),
				       limit_amount(out, row, row->limit), it->resource->noun,
				       base_name(row->setting),
				       it->resource->is_own || !row->pid
					       ? ""
					       : incident_text(out, ", and %s has the most",
							       limit_user(out, row))));
	explain(out, "The limit is %s%s.%s%s", row->setting,
		it->resource->is_own ? incident_text(out, ", in /proc/%llu/limits", row->pid) : "",
		row->hits ? incident_text(out, " It refused %llu fork%s.", row->hits,
					  plural(row->hits))
			  : "",
		exhaustion_failure_text(it, out));
	scope = exhaustion_blame(it, out, row->pid);
	if (limit_is(row, "pids")) {
		fact_text(subject(out), "limit_cgroup", row->cgroup);
		cite(out, row, hits);
	}
	if (severity == SEVERITY_CRITICAL && !it->worst && it->resource->is_own)
		finding_victim(it->snapshot, out, row->pid, row->comm, row->process_cgroup);
	suggest(out, "limits%s", scope);
	exhaustion_suggest(it, out);
}

/* A socket in TIME_WAIT has no owner, so without system calls nobody can be ruled out. */
static void ports(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	bool held = row->pid && row->time_wait < row->used / 2;
	bool unseen = it->snapshot->sources[FROM_SYSCOUNT].failure && !row->pid;
	double percent = limit_kept_percent(row);
	const char *who = held ? limit_user(out, row) : NULL;

	if (!it->failures &&
	    (percent < NEARLY_USED_UP || (it->snapshot->narrowed && !row->users && !unseen)))
		return;
	if (!held && it->worst)
		who = format_process(out, it->worst->pid, it->worst->comm, 1);
	else if (row->pid)
		who = limit_user(out, row);
	exhaustion_begin(
		it, out, it->failures || percent >= 100 ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		incident_text(
			out,
			"%s used %llu of the %llu local ports (ip_local_port_range) for %s port %llu",
			who ? incident_text(out, "%s has", who) : "connections have", row->used,
			row->limit, row->address, row->port));
	explain(out, "The range is %s, in %s%s. %llu of them are in TIME_WAIT%s.%s", row->value,
		row->setting,
		row->netns == it->snapshot->own_netns
			? ""
			: incident_text(out, " of network namespace %llu", row->netns),
		row->time_wait,
		held || !row->time_wait ? "" : ", as connections are not used again",
		exhaustion_failure_text(it, out));
	exhaustion_blame(it, out, held || (row->pid && !it->worst));
	fact_text(subject(out), "address", row->address);
	fact_number(subject(out), "port", row->port);
	cite(out, row, time_wait);
	suggest(out, "tcpconnect --count-by comm,raddr,rport,error");
	suggest(out, "limits");
}

/* Entries have no owners, and a dropped packet shows only as a connection that is not answered. */
static void conntrack(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	const struct snapshot *snapshot = it->snapshot;
	bool dropping = row->hits || row->used >= row->limit;

	if ((!row->hits && counters_percent(row->used, row->limit) < NEARLY_USED_UP) ||
	    (snapshot->narrowed && !row->users && !it->failures))
		return;
	exhaustion_begin(
		it, out, dropping ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		incident_text(
			out,
			"the conntrack table holds %llu of its %llu entries (nf_conntrack_max)%s",
			row->used, row->limit,
			it->worst ? incident_text(
					    out, ", and %s cannot send",
					    format_process(out, it->worst->pid, it->worst->comm, 1))
				  : ""));
	explain(out,
		"The limit is %s, and the table is that of network namespace %llu. It dropped %llu packets or entries.%s",
		row->setting, row->netns, row->hits, exhaustion_failure_text(it, out));
	exhaustion_blame(it, out, false);
	cite(out, row, hits);
	vec_for_each(connect, &snapshot->tcpconnect)
		if (dropping && (!connect->error || text_is(connect->error, "ETIMEDOUT")) &&
		    connect->latency_ns / MAX(connect->records, 1) >= NS_PER_SEC)
			finding_victim(snapshot, out, connect->pid, connect->comm, NULL);
	vec_for_each(flow, &snapshot->tcpretrans)
		if (dropping && flow->pid && flow->netns == row->netns)
			finding_victim(snapshot, out, flow->pid, flow->comm, NULL);
	suggest(out, "limits");
	suggest_for_host(out, "tcpconnect --count-by comm,raddr,rport");
}

static void resource_limits(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits) {
		struct exhaustion it = exhaustion_of(snapshot, row);

		if (text_is(row->value, "forced"))
			filesystem_judge_forced(&it, out);
		else if (!it.resource || filesystem_refusal_rank(row))
			continue;
		else if (limit_is(row, "space", "inodes"))
			filesystem_judge_space(&it, out);
		else if (limit_is(row, "ports"))
			ports(&it, out);
		else if (limit_is(row, "conntrack"))
			conntrack(&it, out);
		else
			count_limit(&it, out);
	}
	filesystem_judge_refusals(snapshot, out);
}

static bool missed_resources(const struct snapshot *snapshot)
{
	return snapshot->limits_missed.resources;
}

const struct rule limits_rules[] = {
	{ "resource-limit", FROM_LIMITS, resource_limits, .missed = missed_resources },
	{},
};
