// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

enum severity rule_grade(double value, struct grades grades)
{
	if (value >= grades.critical)
		return SEVERITY_CRITICAL;
	return value >= grades.warning ? SEVERITY_WARNING : SEVERITY_INFO;
}

double window_percent(const struct snapshot *snapshot, u64 ns)
{
	return counters_percent(ns, snapshot->window_ns);
}

double per_second(const struct snapshot *snapshot, u64 count)
{
	return (double)count * NS_PER_SEC / (double)snapshot->window_ns;
}

bool is_long(const struct snapshot *snapshot, u64 ns, u64 threshold)
{
	return ns >= (snapshot->is_brief ? MIN(threshold, BRIEF_WAIT_NS) : threshold);
}

bool address_is_loopback(const char *address)
{
	return text_is(address, "::1") || (address && after_prefix(address, "127."));
}

u64 busy_ns(const struct threadtime_row *row)
{
	return row->wall_ns - row->network_ns - row->sleep_ns + row->memory_ns;
}

const struct placement *placement_of(const struct snapshot *snapshot, u64 pid)
{
	static const struct placement unknown;

	vec_for_each(placement, &snapshot->placements)
		if (placement->pid == pid)
			return placement;
	return &unknown;
}

static bool is_service(const fact_vec *facts, const char *comm, const char *cgroup)
{
	const struct cell *name = fact_named(facts, "comm"), *place = fact_named(facts, "cgroup");

	return name && text_is(comm, name->text.data) &&
	       (!place || !cgroup || streq(cgroup, place->text.data));
}

bool findings_name(const struct incident *out, const char *comm, const char *cgroup)
{
	vec_for_each(finding, &out->findings) {
		if (is_service(&(*finding)->subject, comm, cgroup))
			return true;
		vec_for_each(victim, &(*finding)->victims)
			if (is_service(victim, comm, cgroup))
				return true;
	}
	return false;
}

void finding_begin(struct incident *out, enum severity severity, u64 cost_ns, const char *title)
{
	*incident_add_finding(out) = (struct finding){
		.title = title, .severity = severity, .cost_ns = cost_ns, .rank_ns = cost_ns
	};
}

static const struct live_process *live_process(const struct snapshot *snapshot, u32 pid,
					       const char *comm)
{
	vec_for_each(process, &snapshot->live_processes)
		if (process->pid == pid && (!comm || text_is(process->comm, comm)))
			return process;
	return NULL;
}

/* A name alone could take in processes that the run's scope left out. */
static const char *scope_by_name(const struct snapshot *snapshot, struct incident *out,
				 const char *comm)
{
	const char *within = "";

	vec_for_each(process, &snapshot->threadtime)
		if (out->scope && !strstr(out->scope, " --comm ") && text_is(process->comm, comm))
			within = out->scope;
	return incident_text(out, " --comm %s%s", format_quoted(out, comm), within);
}

const char *finding_blame(const struct snapshot *snapshot, struct incident *out, u32 pid,
			  const char *comm, const char *cgroup)
{
	const struct live_process *alive = live_process(snapshot, pid, comm);

	fact_number(subject(out), "pid", pid ? pid : UNKNOWN);
	fact_text(subject(out), "comm", comm);
	fact_text(subject(out), "cgroup", cgroup);
	if (snapshot->with_args)
		fact_text(subject(out), "args", alive ? alive->args : NULL);
	if (alive)
		return incident_text(out, " --pid %u", pid);
	if (comm && *comm && *comm != '[')
		return scope_by_name(snapshot, out, comm);
	return "";
}

static const char *cgroup_of(const struct snapshot *snapshot, u32 pid)
{
	vec_for_each(process, &snapshot->host_threadtime)
		if (pid && process->pid == pid && process->cgroup)
			return process->cgroup;
	return NULL;
}

const char *finding_blame_process(const struct snapshot *snapshot, struct incident *out, u32 pid,
				  const char *comm, const char *cgroup)
{
	return finding_blame(snapshot, out, pid, comm, cgroup ?: cgroup_of(snapshot, pid));
}

const char *finding_blame_service(const struct snapshot *snapshot, struct incident *out,
				  const struct threadtime_row *service)
{
	const char *scope =
		finding_blame(snapshot, out, service->pid, service->comm, service->cgroup);

	/* --comm selects threads, so it stands for several processes only if each is one. */
	if (service->members > 1 && service->threads <= service->members)
		return scope_by_name(snapshot, out, service->comm);
	return scope;
}

fact_vec *finding_victim(const struct snapshot *snapshot, struct incident *out, u32 pid,
			 const char *comm, const char *cgroup)
{
	struct finding *finding = latest_finding(out);
	fact_vec victim = {};

	vec_for_each(each, &finding->victims) {
		const struct cell *known = fact_named(each, "pid");

		if (known && known->uint == pid)
			return NULL;
	}
	if (finding->victims.len == VICTIMS_MAX) {
		finding->victims_truncated = true;
		return NULL;
	}
	fact_number(&victim, "pid", pid ? pid : UNKNOWN);
	fact_text(&victim, "comm", comm);
	fact_text(&victim, "cgroup", cgroup ?: cgroup_of(snapshot, pid));
	vec_push(&finding->victims, victim);
	return vec_last(&finding->victims);
}

void finding_suggest(struct incident *out, const char *command, const char *scope)
{
	for (const char *const *own = LIST(" --pid ", " --tid ", " --comm ", " --cgroup "); *own;
	     own++)
		if (strstr(command, *own))
			scope = NULL;
	vec_push(&latest_finding(out)->next,
		 incident_text(out, "bpflight %s%s --duration 10", command, scope ?: ""));
}
