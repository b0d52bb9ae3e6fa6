// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Processes that a signal, a debugger or a freezer has stopped, and who misses them. */
#include "tools/triage/rule_wait.h"

static bool is_stopped(const struct waitchain_row *row)
{
	return row->ongoing && wait_is_stop(row->kind);
}

static const char *how_to_resume(struct incident *out, const struct waitchain_row *row)
{
	if (text_is(row->kind, "stopped"))
		return incident_text(out, "kill -CONT %llu resumes it.", row->pid);
	if (text_is(row->kind, "traced"))
		return "It runs again when the tracer continues it or detaches.";
	return "It runs again when its cgroup is thawed.";
}

/* All that one freezer holds is one incident. */
static bool stop_together(const struct waitchain_row *a, const struct waitchain_row *b)
{
	if (!is_stopped(b) || !text_is(a->kind, b->kind))
		return false;
	if (text_is(a->kind, "frozen") && a->object)
		return text_is(a->object, b->object);
	return a->pid == b->pid ||
	       (text_is(a->process_comm, b->process_comm) && text_is(a->cgroup, b->cgroup));
}

static void report_stop(const struct snapshot *snapshot, struct incident *out,
			const struct waitchain_row *row, struct sufferers sufferers)
{
	bool is_needed = sufferers.threads || row->has_requests;
	const char *harm = row->has_requests ? " Requests or connections wait for it." : "", *scope;

	if (sufferers.threads)
		harm = incident_text(out, " It holds up %llu thread%s.", sufferers.threads,
				     plural(sufferers.threads));
	add_finding(out, is_needed || row->listens ? SEVERITY_CRITICAL : SEVERITY_WARNING,
		    MIN(row->wait_ns, snapshot->window_ns) + sufferers.cost_ns, "%s %s",
		    waiter_name(out, row), row->description);
	explain(out, "It has not run for %s.%s %s", format_duration(out, row->wait_ns), harm,
		how_to_resume(out, row));
	scope = finding_blame_process(snapshot, out, row->pid, row->process_comm, row->cgroup);
	fact_text(evidence(out), "kind", row->kind);
	fact_text(evidence(out), "object", row->object);
	cite(out, row, wait_ns);
	fact_number(evidence(out), "tracer_pid", row->holder_pid ?: UNKNOWN);
	wait_add_victims_behind(snapshot, out, row->pid);
	suggest(out, "waitchain --waiters%s", scope);
	if (row->listens)
		suggest(out, "sockq%s", scope);
}

struct stop {
	const struct waitchain_row *row;
	struct sufferers sufferers;
};

static bool is_more_missed(const struct stop *a, const struct stop *b)
{
	return (COMPARE(a->sufferers.threads, b->sufferers.threads) ?:
		COMPARE(a->row->has_requests, b->row->has_requests) ?:
		COMPARE(a->row->listens, b->row->listens)) > 0;
}

/* Under a scope, sockq has only its sockets and their peers. */
static bool owns_queued_socket(const struct snapshot *snapshot, u64 pid)
{
	vec_for_each(socket, &snapshot->sockq)
		if (socket->pid == pid && (socket->connections || socket->unread_bytes))
			return true;
	return false;
}

/* A job that its user has suspended, or is debugging, harms only those who wait for it. */
static bool stop_does_harm(const struct snapshot *snapshot, const struct stop *stop)
{
	const struct waitchain_row *row = stop->row;

	if (!row->in_scope && !stop->sufferers.concern_scope &&
	    !owns_queued_socket(snapshot, row->pid))
		return false;
	if (stop->sufferers.threads || row->has_requests)
		return row->wait_ns >= BLOCKED_NS || wait_has_lasted(snapshot, row->wait_ns);
	return !row->shell_job && wait_has_lasted(snapshot, row->wait_ns);
}

static void stopped_tasks(const struct snapshot *snapshot, struct incident *out)
{
	VEC(struct stop) stops = {};
	size_t seen = 0;

	vec_for_each(row, &snapshot->waitchain) {
		struct stop stop = { row }, *known = NULL;

		if (!is_stopped(row))
			continue;
		if (seen++ < CULPRITS_MAX)
			stop.sufferers = sufferers_behind(snapshot, row->pid);
		if (!stop_does_harm(snapshot, &stop))
			continue;
		vec_for_each(each, &stops)
			known = stop_together(each->row, row) ? each : known;
		if (known && is_more_missed(&stop, known))
			*known = stop;
		else if (!known && stops.len < CULPRITS_MAX)
			vec_push(&stops, stop);
	}
	vec_for_each(stop, &stops)
		report_stop(snapshot, out, stop->row, stop->sufferers);
	vec_free(&stops);
}

const struct rule stopped_rules[] = {
	{ "stopped-task", FROM_WAITCHAIN, stopped_tasks },
	{},
};
