// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include <unistd.h>

static void saturation(struct triage *triage)
{
	const struct tally_row *all = ranking(triage, FROM_THREADTIME, NO_KEYS, "cpu_ns", NULL);
	const struct tally_row *hog =
		ranking(triage, FROM_THREADTIME, KEYS("comm", "cgroup"), "cpu_ns", NULL);
	u64 waited = all->records ? number_of(all, "runqueue_ns") : 0;
	enum severity severity = grade(share(triage, waited), WAITING_FOR_CPU);
	cpu_use_vec cores = cpu_use_by_core(&triage->counters);
	struct finding *finding;
	size_t full = 0;
	const char *scope;

	vec_for_each(core, &cores)
		full += core->busy >= SATURATED_CORE;
	if (severity && full && percent(waited, number_of(all, "cpu_ns")) >= WAIT_PER_CPU_TIME) {
		finding = find(triage, severity, waited,
			       words(triage, "threads queue for CPUs, and %s uses the most",
				     process_name(triage, hog, hog->members)));
		finding->detail = words(
			triage,
			"Threads waited %s in all, %s each time. %zu of %zu CPUs were full; it used %.1f.",
			duration(triage, waited),
			duration(triage, waited / MAX(number_of(all, "runs"), 1)), full, cores.len,
			share(triage, number_of(hog, "cpu_ns")) / 100);
		cite(finding, all, KEYS("runqueue_ns", "runs"));
		cite(finding, hog, KEYS("cpu_ns"));
		fact_number(&finding->evidence, "full_cpus", full);
		scope = blame_row(triage, finding, hog);
		if (hog->members > 1 && *scope)
			scope = words(triage, " --comm %s", quoted(triage, text_of(hog, "comm")));
		suggest(triage, finding, "profile --top 20%s", scope);
	}
	vec_free(&cores);
}

static void saturation_by_counters(struct triage *triage)
{
	u64 stalled = pressure_ns(&triage->counters, PRESSURE_CPU);
	struct cpu_use use = cpu_use_in_all(&triage->counters);
	enum severity severity =
		stalled == UNKNOWN ? SEVERITY_INFO : grade(share(triage, stalled), CPU_PRESSURE);
	struct finding *finding;

	if (!severity || use.busy < SATURATED_CORE)
		return;
	finding = find(triage, severity, stalled, "threads queue for CPUs");
	finding->detail = words(
		triage,
		"The CPUs were %.0f%% busy, and some thread was waiting for one %.0f%% of the time.",
		use.busy, share(triage, stalled));
	fact_number(&finding->evidence, "pressure_ns", stalled);
	suggest(triage, finding, "threadtime");
}

/* The process of that cgroup that was held back the longest. */
static const struct tally_row *most_throttled(struct triage *triage, const char *cgroup)
{
	const struct tally_row *rows =
		ranking(triage, FROM_THREADTIME, KEYS("pid"), "throttled_ns", NULL);

	for (const struct tally_row *row = rows; row->records && number_of(row, "throttled_ns");
	     row++)
		if (text_is(row, "cgroup", cgroup))
			return row;
	return NULL;
}

static void throttling(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_CPUTHROTTLE, KEYS("limited_by"), "throttled_ns", NULL) {
		const char *cgroup = text_of(row, "cgroup"),
			   *limit = text_of(row, "limited_by") ?: "[unknown]";
		u64 held = number_of(row, "throttled_ns");
		enum severity severity = grade(share(triage, held), THROTTLED);
		const struct tally_row *process;
		struct finding *finding;

		if (!severity)
			break;
		process = most_throttled(triage, cgroup);
		finding = find(triage, severity, held,
			       words(triage, "cgroup %s is held back by its CPU quota", limit));
		finding->detail = words(
			triage,
			"Its threads were stopped for %s in all, %s%s%sat %s in each %s. The quota is the limit, not the CPUs.",
			duration(triage, held), process ? "most of all " : "",
			process ? process_name(triage, process, 1) : "", process ? ", " : "",
			duration(triage, number_of(row, "quota_ns")),
			duration(triage, number_of(row, "period_ns")));
		cite(finding, row,
		     KEYS("throttled_ns", "throttled_periods", "quota_ns", "period_ns"));
		suggest(triage, finding, "cputhrottle");
		suggest(triage, finding, "profile --top 20%s",
			blame(triage, finding, process ? number_of(process, "pid") : 0,
			      process ? text_of(process, "comm") : NULL, cgroup));
		fact_text(&finding->subject, "limit_cgroup", limit);
	}
}

static void steal(struct triage *triage)
{
	double stolen = cpu_use_in_all(&triage->counters).of[MODE_STEAL];
	u64 lost = counter_change(&triage->counters, PROC_STAT, "cpu", MODE_STEAL) *
		   (NS_PER_SEC / sysconf(_SC_CLK_TCK));
	struct finding *finding;

	if (!grade(stolen, STOLEN) || share(triage, lost) < STOLEN.warning)
		return;
	finding = find(
		triage, grade(stolen, STOLEN), lost,
		words(triage, "the hypervisor takes %.0f%% of this machine's CPU time", stolen));
	finding->detail = words(
		triage,
		"CPUs that had work to do were stopped for %s. The cause is outside: a busy neighbour, or CPU credits that have run out.",
		duration(triage, lost));
	fact_text(&finding->subject, "cpu", "all");
	fact_real(&finding->evidence, "steal_percent", stolen);
	suggest(triage, finding, "runqlat");
}

static void interrupts_on(struct triage *triage, const struct cpu_use *core)
{
	bool soft = core->of[MODE_SOFTIRQ] >= core->of[MODE_IRQ];
	u64 count, spent = (u64)(core->interrupts / 100 * (double)triage->counters.span_ns);
	const char *name =
		busiest_interrupt(&triage->counters, soft ? PROC_SOFTIRQS : PROC_INTERRUPTS,
				  core->name, &count)
			?: "unknown";
	struct finding *finding;

	if (!grade(share(triage, spent), IN_INTERRUPTS))
		return;
	finding = find(triage, grade(share(triage, spent), IN_INTERRUPTS), spent,
		       words(triage, "%s spends %.0f%% of its time in interrupts, most often %s",
			     core->name, core->interrupts, name));
	finding->detail = words(
		triage,
		"That is %.0f%% in soft and %.0f%% in hard ones; %s ran there %.0f times a second.",
		core->of[MODE_SOFTIRQ], core->of[MODE_IRQ], name, per_second(triage, count));
	fact_text(&finding->subject, "cpu", core->name + strlen("cpu"));
	fact_text(&finding->subject, "interrupt", name);
	fact_real(&finding->evidence, "softirq_percent", core->of[MODE_SOFTIRQ]);
	fact_real(&finding->evidence, "irq_percent", core->of[MODE_IRQ]);
	fact_number(&finding->evidence, "count", count);
	suggest(triage, finding, "%s", soft ? "softirqs" : "hardirqs");
	suggest(triage, finding, "profile -K -C %s --top 20", core->name + strlen("cpu"));
}

static void interrupts(struct triage *triage)
{
	cpu_use_vec cores = cpu_use_by_core(&triage->counters);

	vec_for_each(core, &cores)
		interrupts_on(triage, core);
	vec_free(&cores);
}

const struct rule cpu_rules[] = {
	{ "cpu-saturation", FROM_THREADTIME, saturation, saturation_by_counters },
	{ "cpu-throttling", FROM_CPUTHROTTLE, throttling },
	{ "cpu-steal", FROM_COUNTERS, steal },
	{ "irq-load", FROM_COUNTERS, interrupts },
	{},
};
