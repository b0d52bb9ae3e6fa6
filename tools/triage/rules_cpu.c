// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule_limit.h"

/* The process of that cgroup that was held back the longest, or a zeroed row. */
static struct threadtime_row most_throttled(const struct snapshot *snapshot, const char *cgroup)
{
	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(pid), throttled_ns, NULL)
		if (row->throttled_ns && text_is(row->cgroup, cgroup))
			return *row;
	return (struct threadtime_row){};
}

static void throttling(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->cputhrottle, GROUP_BY(limited_by), throttled_ns, NULL) {
		const char *cgroup = row->cgroup, *limit = row->limited_by ?: "[unknown]";
		u64 held = row->throttled_ns;
		enum severity severity = rule_grade(window_percent(snapshot, held), THROTTLED);
		struct threadtime_row process;

		if (!severity)
			break;
		process = most_throttled(snapshot, cgroup);
		add_finding(out, severity, held, "cgroup %s is held back by its CPU quota", limit);
		explain(out,
			"Its threads were stopped for %s in all%s. It may use %s in each %s, by its cpu.max (cpu.cfs_quota_us on cgroup v1).",
			format_duration(out, held),
			process.members
				? incident_text(out, ", most of all %s",
						format_process(out, process.pid, process.comm, 1))
				: "",
			format_duration(out, row->quota_ns), format_duration(out, row->period_ns));
		cite(out, row, throttled_ns);
		cite(out, row, throttled_periods);
		cite(out, row, quota_ns);
		cite(out, row, period_ns);
		suggest(out, "cputhrottle");
		suggest(out, "profile --top 20%s",
			process.members ? finding_blame_process(snapshot, out, process.pid,
								process.comm, process.cgroup)
					: finding_blame(snapshot, out, 0, NULL, cgroup));
		fact_text(subject(out), "limit_cgroup", limit);
		for_each_ranked(each, &snapshot->threadtime, GROUP_BY(pid), throttled_ns, NULL)
			if (each->throttled_ns && cgroup_is_within(each->cgroup, limit))
				finding_victim(snapshot, out, each->pid, each->comm, each->cgroup);
	}
}

static void steal(const struct snapshot *snapshot, struct incident *out)
{
	double stolen = snapshot->host.cpus.of[MODE_STEAL];
	u64 lost = snapshot->host.stolen_ns;

	if (!rule_grade(stolen, STOLEN) || window_percent(snapshot, lost) < STOLEN.warning)
		return;
	add_finding(out, rule_grade(stolen, STOLEN), lost,
		    "the hypervisor takes %.0f%% of this machine's CPU time", stolen);
	explain(out,
		"CPUs that had work to do were stopped for %s. The cause is outside: a busy neighbour, or CPU credits that have run out.",
		format_duration(out, lost));
	fact_text(subject(out), "cpu", "all");
	fact_real(evidence(out), "steal_percent", stolen);
	suggest_for_host(out, "runqlat");
}

static void interrupts_on(const struct snapshot *snapshot, struct incident *out,
			  const struct core *core)
{
	const struct cpu_use *use = &core->use;
	bool soft = use->of[MODE_SOFTIRQ] >= use->of[MODE_IRQ];
	const struct busiest_interrupt *busiest = soft ? &core->soft : &core->hard;
	const char *name = busiest->name ?: "unknown";
	u64 spent = (u64)(use->interrupts / 100 * (double)snapshot->host.span_ns);

	if (!rule_grade(window_percent(snapshot, spent), IN_INTERRUPTS))
		return;
	add_finding(out, rule_grade(window_percent(snapshot, spent), IN_INTERRUPTS), spent,
		    "%s spends %.0f%% of its time in interrupts, most often %s", use->name,
		    use->interrupts, name);
	explain(out,
		"That is %.0f%% in soft and %.0f%% in hard ones; %s ran there %.0f times a second.",
		use->of[MODE_SOFTIRQ], use->of[MODE_IRQ], name,
		per_second(snapshot, busiest->count));
	fact_text(subject(out), "cpu", use->name + strlen("cpu"));
	fact_text(subject(out), "interrupt", name);
	fact_real(evidence(out), "softirq_percent", use->of[MODE_SOFTIRQ]);
	fact_real(evidence(out), "irq_percent", use->of[MODE_IRQ]);
	fact_number(evidence(out), "count", busiest->count);
	suggest_for_host(out, "%s", soft ? "softirqs" : "hardirqs");
	suggest_for_host(out, "profile -K -C %s --top 20", use->name + strlen("cpu"));
}

static void interrupts(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(core, &snapshot->host.cores)
		interrupts_on(snapshot, out, core);
}

const struct rule cpu_rules[] = {
	{ "cpu-throttling", FROM_CPUTHROTTLE, throttling },
	{ "cpu-steal", FROM_COUNTERS, steal },
	{ "irq-load", FROM_COUNTERS, interrupts },
	{},
};
