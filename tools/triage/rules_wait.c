// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads that wait for a lock or a reader: one long wait, or many short ones. */
#include "tools/triage/rule_wait.h"

/*
 * A full pipe is also how a pipeline's slowest stage sets the pace. So a writer is harmed only if
 * it is a service, or if the chain's end does nothing; and never by a pager.
 */
static bool writes_for_service(const struct waitchain_row *row)
{
	return row->listens || (row->cgroup && !text_is(row->cgroup, row->holder_cgroup));
}

static bool writes_in_vain(const struct waitchain_row *row)
{
	if (!row->root_pid ||
	    (text_is(row->root_kind, "terminal") && text_is(row->root_op, "read")))
		return false;
	if (writes_for_service(row) || row->root_deadlock)
		return true;
	if (row->shell_job)
		return false;
	/* As xargs does, it may read on when its child is done. */
	if (text_is(row->holder_kind, "child"))
		return row->root_asleep_ns >= STALLED_PIPELINE_NS;
	return row->root_asleep_ns >= MIN(row->wait_ns, STUCK_NS) * STUCK_PERCENT / 100;
}

/* Waiting long for an answer, a child or a thread is normal. A stop has a rule of its own. */
static bool is_blocked(const struct waitchain_row *row)
{
	if (!wait_is_stuck(row) || wait_is_stop(row->root_kind))
		return false;
	return row->deadlock || text_is(row->op, "lock") ||
	       (text_is(row->op, "write") && writes_in_vain(row));
}

static bool stays_blocked(const struct snapshot *snapshot, const struct waitchain_row *row)
{
	return is_blocked(row) && (row->deadlock || row->root_deadlock ||
				   (is_long(snapshot, row->wait_ns, BLOCKED_NS) &&
				    wait_has_lasted(snapshot, row->wait_ns)));
}

static bool is_blocked_by_another(const struct waitchain_row *row)
{
	return is_blocked(row) && row->root_pid;
}

static bool is_blocked_by_unknown(const struct waitchain_row *row)
{
	return is_blocked(row) && !row->root_pid;
}

struct culprit {
	u64 pid, tid;
	const char *comm, *cgroup;
};

/* A script that holds a lock while it runs the sleep command is the one to look at. */
static struct culprit culprit_of(const struct waitchain_row *row)
{
	if (!row->root_pid)
		return (struct culprit){ row->pid, 0, row->process_comm, row->cgroup };
	if (text_is(row->holder_kind, "child") && text_is(row->root_process_comm, "sleep"))
		return (struct culprit){ row->holder_pid, row->holder_tid, row->holder_process_comm,
					 row->holder_cgroup };
	return (struct culprit){ row->root_pid, row->root_tid, row->root_process_comm,
				 row->root_cgroup };
}

static const char *blocked_title(struct incident *out, const struct waitchain_row *row)
{
	struct culprit culprit = culprit_of(row);
	const char *name = format_process(out, culprit.pid, culprit.comm, 1);

	if (row->root_deadlock)
		return incident_text(out, "%s is in a deadlock", name);
	if (culprit.pid == row->pid && text_is(row->op, "lock"))
		return incident_text(out, "%s waits for a lock that does not come free", name);
	if (culprit.pid != row->holder_pid)
		return incident_text(
			out, "%s holds up %s, through %s", name, waiter_name(out, row),
			format_process(out, row->holder_pid, row->holder_process_comm, 1));
	if (text_is(row->op, "lock"))
		return incident_text(out, "%s holds a lock that %s waits for", name,
				     waiter_name(out, row));
	return incident_text(out, "%s does not read what %s writes", name, waiter_name(out, row));
}

static const char *thread_name(struct incident *out, u64 pid, u64 tid, const char *comm)
{
	const char *process = format_process(out, pid, comm, 1);

	return tid == pid ? process : incident_text(out, "thread %llu of %s", tid, process);
}

static const char *rest_of_chain(struct incident *out, const struct waitchain_row *row)
{
	const char *text = "";

	if (row->holder_pid)
		text = incident_text(out, " That is up to %s, which %s.",
				     thread_name(out, row->holder_pid, row->holder_tid,
						 row->holder_process_comm),
				     row->holder_description);
	if (row->root_tid != row->holder_tid && row->root_tid && !row->root_deadlock)
		text = incident_text(
			out, "%s The chain ends at %s, which %s.", text,
			thread_name(out, row->root_pid, row->root_tid, row->root_process_comm),
			row->root_description);
	return text;
}

static void report_blocked(const struct snapshot *snapshot, struct incident *out,
			   const struct waitchain_row *row)
{
	u64 root = row->root_pid ?: row->pid;
	struct sufferers sufferers = sufferers_behind(snapshot, root);
	bool is_pipeline =
		text_is(row->op, "write") && !writes_for_service(row) && !row->root_deadlock;
	struct culprit culprit = culprit_of(row);
	const char *scope;

	if (!sufferers.concern_scope)
		return;
	finding_begin(out, is_pipeline ? SEVERITY_WARNING : SEVERITY_CRITICAL, sufferers.cost_ns,
		      blocked_title(out, row));
	explain(out, "For %s now, %s %s.%s %llu thread%s stuck.",
		format_duration(out, row->wait_ns),
		thread_name(out, row->pid, row->tid, row->process_comm), row->description,
		rest_of_chain(out, row), sufferers.threads,
		sufferers.threads == 1 ? " is" : "s are");
	scope = finding_blame_process(snapshot, out, culprit.pid, culprit.comm, culprit.cgroup);
	fact_number(subject(out), "tid", culprit.tid ?: UNKNOWN);
	wait_add_victim(snapshot, out, row);
	wait_add_victims_behind(snapshot, out, root);
	fact_text(evidence(out), "kind", row->kind);
	fact_text(evidence(out), "object", row->object);
	cite(out, row, wait_ns);
	fact_number(evidence(out), "threads", sufferers.threads);
	fact_number(evidence(out), "holder_pid", row->holder_pid ?: UNKNOWN);
	fact_number(evidence(out), "deadlock", row->root_deadlock);
	suggest(out, "waitchain --pid %llu", row->pid);
	suggest(out, "%s%s", text_is(row->root_kind, "running") ? "profile" : "offcputime", scope);
}

static void blocked(const struct snapshot *snapshot, struct incident *out)
{
	size_t seen = 0;

	for_each_ranked(row, &snapshot->waitchain, GROUP_BY(root_pid), wait_ns,
			is_blocked_by_another)
		if (stays_blocked(snapshot, row) && seen++ < CULPRITS_MAX)
			report_blocked(snapshot, out, row);
	for_each_ranked(row, &snapshot->waitchain, GROUP_BY(pid), wait_ns, is_blocked_by_unknown)
		if (stays_blocked(snapshot, row) && seen++ < CULPRITS_MAX)
			report_blocked(snapshot, out, row);
}

/* What waitchain saw of one service's waits for locks. */
struct lock_waits {
	u64 busy_ns, idle_ns, blocked_ns;
	const struct waitchain_row *most;
};

static struct lock_waits lock_waits_of(const struct snapshot *snapshot,
				       const struct threadtime_row *service)
{
	struct lock_waits waits = {};

	vec_for_each(row, &snapshot->waitchain) {
		if (row->pid != service->pid &&
		    !(text_is(row->process_comm, service->comm) &&
		      (!service->cgroup || text_is(row->cgroup, service->cgroup))))
			continue;
		if (!row->ongoing)
			*(row->stuck ? &waits.busy_ns : &waits.idle_ns) += row->wait_ns;
		else if (text_is(row->op, "lock") &&
			 (stays_blocked(snapshot, row) || wait_is_stop(row->root_kind)))
			waits.blocked_ns += row->threads * MIN(row->wait_ns, snapshot->window_ns);
		if (!row->ongoing && row->stuck &&
		    (!waits.most || row->wait_ns > waits.most->wait_ns))
			waits.most = row;
	}
	return waits;
}

/* Without the time of workers that wait their turn to accept, or that another finding has. */
static u64 contended_ns(const struct threadtime_row *service, const struct lock_waits *waits)
{
	double idle = counters_percent(waits->idle_ns, waits->idle_ns + waits->busy_ns) / 100;
	u64 ns = service->lock_ns - (u64)((double)service->lock_ns * idle);

	if (!waits->busy_ns && service->lock_waits < LOCK_WAITS_MIN)
		return 0;
	return ns - MIN(ns, waits->blocked_ns);
}

static const char *usual_holder(struct incident *out, const struct waitchain_row *most)
{
	if (!most || !most->root_pid)
		return "";
	return incident_text(out, " Most often it %s while %s %s.", most->description,
			     format_process(out, most->root_pid, most->root_process_comm, 1),
			     most->root_description);
}

static void report_contention(const struct snapshot *snapshot, struct incident *out,
			      const struct threadtime_row *row, const struct lock_waits *waits)
{
	const struct waitchain_row *most = waits->most;
	u64 waited = contended_ns(row, waits);
	enum severity severity = rule_grade(window_percent(snapshot, waited), WAITING_FOR_LOCKS);
	const char *name = format_process(out, row->pid, row->comm, row->members), *scope;
	bool by_another = most && most->root_pid && !text_is(most->root_process_comm, row->comm);

	if (!severity)
		return;
	if (by_another)
		add_finding(out, severity, waited, "%s often holds a lock that %s waits for",
			    format_process(out, most->root_pid, most->root_process_comm, 1), name);
	else
		add_finding(out, severity, waited, "the threads of %s wait for locks", name);
	explain(out,
		"%s %llu thread%s waited %s in all, %.0f%% of their time; %llu waits began during the run.%s",
		by_another ? incident_text(out, "%s's", row->comm) : "Its", row->threads,
		plural(row->threads), format_duration(out, waited),
		counters_percent(waited, row->wall_ns), row->lock_waits, usual_holder(out, most));
	fact_number(evidence(out), "lock_ns", waited);
	cite(out, row, lock_waits);
	cite(out, row, wall_ns);
	cite(out, row, threads);
	if (by_another)
		scope = finding_blame_process(snapshot, out, most->root_pid,
					      most->root_process_comm, most->root_cgroup);
	else
		scope = finding_blame_process(snapshot, out, row->pid, row->comm, row->cgroup);
	finding_victim(snapshot, out, row->pid, row->comm, row->cgroup);
	suggest(out, "offcputime%s", scope);
	if (by_another)
		suggest(out, "waitchain --contended --pid %llu", most->pid);
	else
		suggest(out, "futexctn%s", scope);
}

static bool waits_much(const struct snapshot *snapshot, const struct threadtime_row *row)
{
	return rule_grade(window_percent(snapshot, row->lock_ns), WAITING_FOR_LOCKS);
}

static void lock_contention(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), lock_ns, NULL) {
		struct lock_waits waits;

		if (!waits_much(snapshot, row))
			break;
		waits = lock_waits_of(snapshot, row);
		report_contention(snapshot, out, row, &waits);
	}
	/* Those outside the scope, for a lock that is held inside it. */
	for_each_ranked(row, &snapshot->host_threadtime, GROUP_BY(comm, cgroup), lock_ns, NULL) {
		struct lock_waits waits;

		if (!waits_much(snapshot, row))
			break;
		waits = lock_waits_of(snapshot, row);
		if (waits.most && !waits.most->in_scope)
			report_contention(snapshot, out, row, &waits);
	}
}

const struct rule wait_rules[] = {
	{ "blocked", FROM_WAITCHAIN, blocked },
	{ "lock-contention", FROM_THREADTIME, lock_contention },
	{},
};
