// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Who waits for a CPU, and who has it instead. A service is the processes of one name in one
 * cgroup. Its waits are judged by their sum, which idle threads do not dilute.
 */
#include "tools/triage/rule.h"

static const struct placement anywhere;

static bool may_use(const struct placement *placement, const struct core *core)
{
	return !placement->cpu_list ||
	       CPU_ISSET(strtoul(core->use.name + strlen("cpu"), NULL, 10), &placement->cpus);
}

/* The CPUs of a placement, and the rest. Amounts are in CPUs. */
struct cpu_load {
	double capacity, used, idle_elsewhere;
	size_t full;
};

static struct cpu_load load_of(const struct snapshot *snapshot, const struct placement *placement)
{
	struct cpu_load load = {};

	vec_for_each(core, &snapshot->host.cores) {
		if (!may_use(placement, core)) {
			load.idle_elsewhere += 1 - core->use.busy / 100;
			continue;
		}
		load.capacity++;
		load.used += core->use.busy / 100;
		load.full += core->use.busy >= SATURATED_CORE;
	}
	return load;
}

static bool is_saturated(struct cpu_load load)
{
	return load.full && 100 * load.used >= SATURATED_CORE * load.capacity;
}

/* The part of a process's time that is taken to be on those CPUs. */
static double overlap(const struct snapshot *snapshot, u64 pid, const struct placement *cpus)
{
	const struct placement *own = placement_of(snapshot, pid);
	double allowed = 0, shared = 0;

	vec_for_each(core, &snapshot->host.cores) {
		allowed += may_use(own, core);
		shared += may_use(own, core) && may_use(cpus, core);
	}
	return allowed ? shared / allowed : 1;
}

/* Who used some CPUs most. */
struct hog {
	struct threadtime_row service; /* zeroed if the trace saw too little of their use */
	bool yields;		       /* they were mostly given to niced or low-weight work */
	bool is_outside;	       /* the scope */
};

static bool is_in_scope(const struct snapshot *snapshot, const struct threadtime_row *service)
{
	vec_for_each(row, &snapshot->threadtime)
		if (row->pid == service->pid && text_is(row->comm, service->comm))
			return true;
	return false;
}

static struct hog find_hog(const struct snapshot *snapshot, const struct placement *cpus)
{
	struct threadtime_row by_all = {}, by_normal = {};
	double all = 0, normal = 0, most = 0, most_normal = 0;
	struct hog hog = {};

	for_each_ranked(row, &snapshot->host_threadtime, GROUP_BY(comm, cgroup), cpu_ns, NULL) {
		double part = overlap(snapshot, row->pid, cpus) / (double)snapshot->window_ns;
		double used = part * (double)row->cpu_ns;
		double used_normally = placement_of(snapshot, row->pid)->has_low_weight
					       ? 0
					       : part * (double)(row->cpu_ns - row->nice_cpu_ns);

		all += used;
		normal += used_normally;
		if (used > most) {
			most = used;
			by_all = *row;
		}
		if (used_normally > most_normal) {
			most_normal = used_normally;
			by_normal = *row;
		}
	}
	if (2 * all < load_of(snapshot, cpus).used && snapshot->narrowed && !cpus->cpu_list)
		return hog;
	hog.yields = 2 * normal < all;
	hog.service = hog.yields ? by_all : by_normal;
	hog.is_outside = hog.service.members && !is_in_scope(snapshot, &hog.service);
	return hog;
}

static bool is_hog(const struct threadtime_row *service, const struct hog *hog)
{
	return text_is(service->comm, hog->service.comm) &&
	       (service->cgroup == hog->service.cgroup ||
		text_is(service->cgroup, hog->service.cgroup));
}

/* Work that was told to yield is meant to wait, unless it is the very thing that was asked about.
 */
static u64 harmful_wait(const struct snapshot *snapshot, const struct threadtime_row *service,
			const struct hog *hog)
{
	const struct placement *placement = placement_of(snapshot, service->pid);

	if (placement->is_kernel_thread || (placement->has_low_weight && is_hog(service, hog)))
		return 0;
	return service->runqueue_ns -
	       (hog->is_outside && !hog->yields ? 0 : service->nice_runqueue_ns);
}

static bool is_starved(const struct snapshot *snapshot, const struct threadtime_row *service,
		       u64 waited, const struct hog *hog)
{
	double part = window_percent(snapshot, waited);
	double per_cpu_time = counters_percent(waited, MAX(service->cpu_ns, 1));

	if (hog->yields && !is_hog(service, hog))
		return part >= STARVED_BY_NICE_PERCENT && per_cpu_time >= STARVED_PER_CPU_TIME;
	if (part >= STARVED_PERCENT && per_cpu_time >= STARVED_PER_CPU_TIME)
		return true;
	/* A service that needs little CPU is slowed severalfold long before that. */
	return part >= DELAYED_PERCENT && per_cpu_time >= DELAYED_PER_CPU_TIME;
}

/* Even if the other CPUs did as much of their idling as they could while these were idle too. */
static bool had_spare_cpu_in_bursts(const struct snapshot *snapshot, struct cpu_load load)
{
	double busy = load.capacity ? load.used / load.capacity : 0;
	double others = (double)snapshot->host.cores.len - load.capacity;

	return busy &&
	       100 * (load.idle_elsewhere - (1 - busy) * others) >= SPARE_CPU_PERCENT * busy;
}

/* One that has exited has no placement, so any full CPU may have been its own. */
static bool is_confined(const struct snapshot *snapshot, const struct threadtime_row *service)
{
	const struct placement *placement = placement_of(snapshot, service->pid);
	struct cpu_load load = load_of(snapshot, placement);

	if (!service->confined_ns || 2 * service->confined_ns < service->runqueue_ns)
		return false;
	if (!placement->cpu_list)
		return load.full && 100 * (load.capacity - load.used) >= SPARE_CPU_PERCENT;
	if (is_saturated(load))
		return 100 * load.idle_elsewhere >= SPARE_CPU_PERCENT;
	return window_percent(snapshot, service->confined_ns) >= WAITING_FOR_CPU.warning &&
	       had_spare_cpu_in_bursts(snapshot, load);
}

/* The services that wait for some CPUs. */
struct queue {
	const struct placement *cpus;
	struct hog hog;
	VEC(struct threadtime_row) starved; /* the hog is among them only if it is alone */
	u64 waited, ran, runs, max_ns;
};

static bool share_cpus(const struct placement *a, const struct placement *b)
{
	return a->cpu_list == b->cpu_list || text_is(a->cpu_list, b->cpu_list);
}

static struct queue queue_for(const struct snapshot *snapshot, const struct placement *cpus,
			      bool confined)
{
	struct queue queue = { cpus, find_hog(snapshot, cpus) };
	struct threadtime_row starved_hog = {};

	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), runqueue_ns, NULL) {
		u64 waited = harmful_wait(snapshot, row, &queue.hog);

		if (is_confined(snapshot, row) != confined ||
		    (confined && !share_cpus(placement_of(snapshot, row->pid), cpus)))
			continue;
		queue.waited += waited;
		queue.ran += waited ? row->cpu_ns : 0;
		queue.runs += waited ? row->runs : 0;
		queue.max_ns = MAX(queue.max_ns, MIN(row->max_runqueue_ns, waited));
		if (!is_starved(snapshot, row, waited, &queue.hog))
			continue;
		if (is_hog(row, &queue.hog))
			starved_hog = *row;
		else
			vec_push(&queue.starved, *row);
	}
	if (starved_hog.members && !queue.starved.len &&
	    window_percent(snapshot, queue.waited) >= WAITING_FOR_CPU.warning)
		vec_push(&queue.starved, starved_hog);
	return queue;
}

static const char *name_of(struct incident *out, const struct threadtime_row *service)
{
	return format_process(out, service->pid, service->comm, service->members);
}

static enum severity grade_of(const struct snapshot *snapshot, const struct queue *queue)
{
	return MAX(rule_grade(window_percent(snapshot, queue->waited), WAITING_FOR_CPU),
		   SEVERITY_WARNING);
}

static bool has_other_victim(const struct queue *queue)
{
	return queue->starved.len && !is_hog(queue->starved.at, &queue->hog);
}

static const char *describe_waits(const struct snapshot *snapshot, struct incident *out,
				  const struct queue *queue)
{
	const struct threadtime_row *victim = queue->starved.at;

	if (has_other_victim(queue))
		return incident_text(out, "%s waited %s for a CPU, to run for %s", victim->comm,
				     format_duration(out, victim->runqueue_ns),
				     format_duration(out, victim->cpu_ns));
	return incident_text(out, "Threads waited %s in all, %s each time",
			     format_duration(out, queue->waited),
			     format_duration(out, queue->waited / MAX(queue->runs, 1)));
}

static const char *describe_hog(const struct snapshot *snapshot, struct incident *out,
				const struct hog *hog)
{
	const char *cgroup = hog->service.cgroup;

	if (!hog->service.members)
		return "What used them is outside the scope, and was not seen";
	return incident_text(out, "%s%s used %.1f CPUs", hog->service.comm,
			     hog->is_outside && cgroup
				     ? incident_text(out, ", outside the scope in %s,", cgroup)
				     : "",
			     window_percent(snapshot, hog->service.cpu_ns) / 100);
}

static void fill_in(const struct snapshot *snapshot, struct incident *out,
		    const struct queue *queue)
{
	const struct threadtime_row *hog = &queue->hog.service;

	fact_number(evidence(out), "runqueue_ns", queue->waited);
	fact_number(evidence(out), "max_runqueue_ns", queue->max_ns);
	fact_number(evidence(out), "runs", queue->runs);
	fact_number(evidence(out), "full_cpus", load_of(snapshot, queue->cpus).full);
	cite(out, hog, cpu_ns);
	suggest_for_host(out, "profile --top 20%s", finding_blame_service(snapshot, out, hog));
	suggest(out, "runqlat");
	vec_for_each(victim, &queue->starved)
		finding_victim(snapshot, out, victim->pid, victim->comm, victim->cgroup);
}

/* Those of the service that waited most: a pinned one may starve where most CPUs are not full. */
static const struct placement *contended_cpus(const struct snapshot *snapshot)
{
	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), runqueue_ns, NULL)
		if (!is_confined(snapshot, row) && row->runqueue_ns > row->nice_runqueue_ns)
			return is_saturated(load_of(snapshot, &anywhere))
				       ? &anywhere
				       : placement_of(snapshot, row->pid);
	return &anywhere;
}

static void saturation(const struct snapshot *snapshot, struct incident *out)
{
	struct queue queue = queue_for(snapshot, contended_cpus(snapshot), false);
	struct cpu_load load = load_of(snapshot, queue.cpus);
	/* A queue that forms only in bursts leaves the CPUs' means low. */
	enum severity needed =
		is_saturated(load) && !queue.hog.yields ? SEVERITY_WARNING : SEVERITY_CRITICAL;
	bool all_wait =
		rule_grade(window_percent(snapshot, queue.waited), WAITING_FOR_CPU) >= needed &&
		counters_percent(queue.waited, queue.ran) >= WAIT_PER_CPU_TIME;

	if (all_wait || (is_saturated(load) && queue.starved.len)) {
		add_finding(out, grade_of(snapshot, &queue), queue.waited, "%s for CPUs%s",
			    has_other_victim(&queue)
				    ? incident_text(out, "%s waits", name_of(out, queue.starved.at))
				    : "threads queue",
			    queue.hog.service.members
				    ? incident_text(out, ", and %s uses the most",
						    name_of(out, &queue.hog.service))
				    : "");
		explain(out, "%s, with %zu CPU%s full%s. %s.",
			describe_waits(snapshot, out, &queue), load.full, plural(load.full),
			is_saturated(load) ? "" : " throughout",
			describe_hog(snapshot, out, &queue.hog));
		fill_in(snapshot, out, &queue);
	}
	vec_free(&queue.starved);
}

static void saturation_by_counters(const struct snapshot *snapshot, struct incident *out)
{
	u64 stalled = snapshot->host.cpu_pressure_ns;
	struct cpu_use use = snapshot->host.cpus;
	enum severity severity =
		stalled == UNKNOWN ? SEVERITY_INFO
				   : rule_grade(window_percent(snapshot, stalled), CPU_PRESSURE);

	if (!severity || use.busy - use.of[MODE_NICE] < SATURATED_CORE)
		return;
	add_finding(out, severity, stalled, "threads queue for CPUs");
	explain(out,
		"The CPUs were %.0f%% busy, and some thread was waiting for one %.0f%% of the time.",
		use.busy, window_percent(snapshot, stalled));
	fact_number(evidence(out), "pressure_ns", stalled);
	suggest(out, "threadtime");
}

static void report_confined(const struct snapshot *snapshot, struct incident *out,
			    const struct queue *queue)
{
	const struct placement *cpus = queue->cpus;
	struct cpu_load load = load_of(snapshot, cpus);
	double spare = cpus->cpu_list ? load.idle_elsewhere : load.capacity - load.used;
	const char *file = cpus->cpuset_file;

	add_finding(out, grade_of(snapshot, queue), queue->waited,
		    "%s is confined to %s%s while others idle%s", name_of(out, queue->starved.at),
		    !cpus->cpu_list	? "some CPUs"
		    : load.capacity > 1 ? "CPUs "
					: "CPU ",
		    cpus->cpu_list ?: "",
		    has_other_victim(queue) && queue->hog.service.members
			    ? incident_text(out, ", and queues behind %s",
					    name_of(out, &queue->hog.service))
			    : "");
	explain(out, "%s, with %.1f CPUs to spare elsewhere. The limit is %s. %s.",
		describe_waits(snapshot, out, queue), spare,
		file		 ? incident_text(out, "%s in %s", cpus->cpu_list, file)
		: cpus->cpu_list ? "its affinity, as set by taskset, CPUAffinity= or itself"
				 : "its affinity or its cpuset",
		describe_hog(snapshot, out, &queue->hog));
	fill_in(snapshot, out, queue);
	fact_text(evidence(out), "cpus", cpus->cpu_list);
	fact_text(evidence(out), "file", file);
	fact_real(evidence(out), "spare_cpus", spare);
}

static void confined(const struct snapshot *snapshot, struct incident *out)
{
	struct dict seen = {};

	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(comm, cgroup), runqueue_ns, NULL) {
		const struct placement *cpus = placement_of(snapshot, row->pid);
		const char *list = cpus->cpu_list ?: "";
		struct queue queue;

		if (window_percent(snapshot, row->runqueue_ns) < DELAYED_PERCENT)
			break;
		if (!is_confined(snapshot, row) || dict_get(&seen, list, strlen(list)))
			continue;
		dict_put(&seen, list, strlen(list), 0);
		queue = queue_for(snapshot, cpus, true);
		if (queue.starved.len)
			report_confined(snapshot, out, &queue);
		vec_free(&queue.starved);
	}
	dict_free(&seen);
}

const struct rule runqueue_rules[] = {
	{ "cpu-saturation", FROM_THREADTIME, saturation, saturation_by_counters },
	{ "cpu-confined", FROM_THREADTIME, confined },
	{},
};
