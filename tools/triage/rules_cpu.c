// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include <unistd.h>

static size_t count_full_cpus(const struct triage *triage)
{
	cpu_use_vec cores = cpu_use_by_core(&triage->counters);
	size_t full = 0;

	vec_for_each(core, &cores)
		full += core->busy >= SATURATED_CORE;
	vec_free(&cores);
	return full;
}

static void saturation(struct triage *triage)
{
	const struct tally_row *hog =
		ranking(triage, FROM_THREADTIME, LIST("comm", "cgroup"), "cpu_ns", NULL);
	u64 waited = total_of(triage, FROM_THREADTIME, "runqueue_ns", NULL);
	u64 ran = total_of(triage, FROM_THREADTIME, "cpu_ns", NULL);
	u64 runs = total_of(triage, FROM_THREADTIME, "runs", NULL);
	enum severity severity = grade(share(triage, waited), WAITING_FOR_CPU);
	size_t full = count_full_cpus(triage);
	const char *scope;

	if (!severity || !full || percent(waited, ran) < WAIT_PER_CPU_TIME)
		return;
	find(triage, severity, waited, "threads queue for CPUs, and %s uses the most",
	     process_name(triage, hog, hog->members));
	explain(triage,
		"Threads waited %s in all, %s each time, with %zu CPU%s full. It used %.1f CPUs.",
		duration(triage, waited), duration(triage, waited / MAX(runs, 1)), full,
		plural(full), share(triage, number_of(hog, "cpu_ns")) / 100);
	fact_number(evidence(triage), "runqueue_ns", waited);
	fact_number(evidence(triage), "runs", runs);
	fact_number(evidence(triage), "full_cpus", full);
	cite(triage, hog, LIST("cpu_ns"));
	scope = blame_row(triage, hog);
	/* --comm selects threads, so it stands for several processes only if each is one. */
	if (hog->members > 1 && number_of(hog, "threads") == hog->members)
		scope = words(triage, " --comm %s", quoted(triage, text_of(hog, "comm")));
	suggest(triage, "profile --top 20%s", scope);
}

static void saturation_by_counters(struct triage *triage)
{
	u64 stalled = pressure_ns(&triage->counters, PRESSURE_CPU);
	struct cpu_use use = cpu_use_in_all(&triage->counters);
	enum severity severity =
		stalled == UNKNOWN ? SEVERITY_INFO : grade(share(triage, stalled), CPU_PRESSURE);

	if (!severity || use.busy < SATURATED_CORE)
		return;
	find(triage, severity, stalled, "threads queue for CPUs");
	explain(triage,
		"The CPUs were %.0f%% busy, and some thread was waiting for one %.0f%% of the time.",
		use.busy, share(triage, stalled));
	fact_number(evidence(triage), "pressure_ns", stalled);
	suggest(triage, "threadtime");
}

/* The process of that cgroup that was held back the longest. */
static const struct tally_row *most_throttled(struct triage *triage, const char *cgroup)
{
	const struct tally_row *rows =
		ranking(triage, FROM_THREADTIME, LIST("pid"), "throttled_ns", NULL);

	for (const struct tally_row *row = rows; row->records && number_of(row, "throttled_ns");
	     row++)
		if (text_is(row, "cgroup", cgroup))
			return row;
	return NULL;
}

static void throttling(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_CPUTHROTTLE, LIST("limited_by"), "throttled_ns", NULL) {
		const char *cgroup = text_of(row, "cgroup"),
			   *limit = text_of(row, "limited_by") ?: "[unknown]";
		u64 held = number_of(row, "throttled_ns");
		enum severity severity = grade(share(triage, held), THROTTLED);
		const struct tally_row *process;

		if (!severity)
			break;
		process = most_throttled(triage, cgroup);
		find(triage, severity, held, "cgroup %s is held back by its CPU quota", limit);
		explain(triage,
			"Its threads were stopped for %s in all%s. It may use %s in each %s.",
			duration(triage, held),
			process ? words(triage, ", most of all %s",
					process_name(triage, process, 1))
				: "",
			duration_of(triage, row, "quota_ns"),
			duration_of(triage, row, "period_ns"));
		cite(triage, row,
		     LIST("throttled_ns", "throttled_periods", "quota_ns", "period_ns"));
		suggest(triage, "cputhrottle");
		suggest(triage, "profile --top 20%s",
			process ? blame_row(triage, process) : blame(triage, 0, NULL, cgroup));
		fact_text(subject(triage), "limit_cgroup", limit);
	}
}

static void steal(struct triage *triage)
{
	double stolen = cpu_use_in_all(&triage->counters).of[MODE_STEAL];
	u64 lost = counter_change(&triage->counters, PROC_STAT, "cpu", MODE_STEAL) *
		   (NS_PER_SEC / sysconf(_SC_CLK_TCK));

	if (!grade(stolen, STOLEN) || share(triage, lost) < STOLEN.warning)
		return;
	find(triage, grade(stolen, STOLEN), lost,
	     "the hypervisor takes %.0f%% of this machine's CPU time", stolen);
	explain(triage,
		"CPUs that had work to do were stopped for %s. The cause is outside: a busy neighbour, or CPU credits that have run out.",
		duration(triage, lost));
	fact_text(subject(triage), "cpu", "all");
	fact_real(evidence(triage), "steal_percent", stolen);
	suggest(triage, "runqlat");
}

static void interrupts_on(struct triage *triage, const struct cpu_use *core)
{
	bool soft = core->of[MODE_SOFTIRQ] >= core->of[MODE_IRQ];
	u64 count, spent = (u64)(core->interrupts / 100 * (double)triage->counters.span_ns);
	const char *name =
		busiest_interrupt(&triage->counters, soft ? PROC_SOFTIRQS : PROC_INTERRUPTS,
				  core->name, &count)
			?: "unknown";

	if (!grade(share(triage, spent), IN_INTERRUPTS))
		return;
	find(triage, grade(share(triage, spent), IN_INTERRUPTS), spent,
	     "%s spends %.0f%% of its time in interrupts, most often %s", core->name,
	     core->interrupts, name);
	explain(triage,
		"That is %.0f%% in soft and %.0f%% in hard ones; %s ran there %.0f times a second.",
		core->of[MODE_SOFTIRQ], core->of[MODE_IRQ], name, per_second(triage, count));
	fact_text(subject(triage), "cpu", core->name + strlen("cpu"));
	fact_text(subject(triage), "interrupt", name);
	fact_real(evidence(triage), "softirq_percent", core->of[MODE_SOFTIRQ]);
	fact_real(evidence(triage), "irq_percent", core->of[MODE_IRQ]);
	fact_number(evidence(triage), "count", count);
	suggest(triage, "%s", soft ? "softirqs" : "hardirqs");
	suggest(triage, "profile -K -C %s --top 20", core->name + strlen("cpu"));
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
