// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Memory that runs out. Page cache fills every limit, and reclaiming it does no harm by itself. So
 * these rules ask whether what was reclaimed is read in again, or whether nothing is left to
 * reclaim.
 */
#include "tools/triage/rule_limit.h"

static bool is_memory(const struct limits_row *row)
{
	return limit_is(row, "memory", "memory_high");
}

/* "a memory.max of 28.0 MiB". */
static const char *limit_text(const struct limits_row *row, struct incident *out)
{
	if (!row->cgroup)
		return incident_text(out, "the host's %s", format_size(out, row->limit));
	return incident_text(out, "a %s of %s", base_name(row->setting),
			     format_size(out, row->limit));
}

static const char *use_text(const struct limits_row *row, struct incident *out)
{
	if (!row->cgroup)
		return incident_text(out, "The host has %s available.",
				     format_size(out, row->limit - row->used));
	return incident_text(out, "The limit is %s. Of the %s in use, %s is not page cache.",
			     row->setting, format_size(out, row->used),
			     format_size(out, row->used - MIN(row->used, row->reclaimable)));
}

typedef bool memory_test(const struct snapshot *snapshot, const struct limits_row *row);

/* A cgroup may have two limits. The rows come nearest first, and the first that passes is named. */
static bool is_first_to_pass(const struct snapshot *snapshot, const struct limits_row *row,
			     memory_test *passes)
{
	if (!is_memory(row) || !passes(snapshot, row))
		return false;
	for (const struct limits_row *other = snapshot->limits.at; other < row; other++)
		if (is_memory(other) && text_is(other->cgroup, row->cgroup) &&
		    passes(snapshot, other))
			return false;
	return true;
}

static u64 pages_read_again(const struct limits_row *row)
{
	return row->refaults + row->swap_ins;
}

/* The host's refaults include those under cgroups' limits, and its evictions do not. */
static bool is_refaulting(const struct snapshot *snapshot, const struct limits_row *row)
{
	u64 pages = pages_read_again(row);

	if (per_second(snapshot, pages) < REFAULTS_MIN ||
	    counters_percent(pages, MAX(row->evictions, 1)) < REFAULTED_PERCENT)
		return false;
	if (row->cgroup)
		return row->hits || counters_percent(row->used, row->limit) >= NEARLY_USED_UP;
	return counters_percent(row->evictions, pages) >= REFAULTED_PERCENT;
}

/* Under a scope, the pressure on a limit that it shares may be all on others. */
static bool pressure_is_the_scopes(const struct snapshot *snapshot, const struct limits_row *row)
{
	return !snapshot->narrowed || (row->cgroup && row->in_scope) ||
	       (snapshot->sources[FROM_THREADTIME].failure && (row->user_pid || row->in_scope));
}

static u64 refault_wait(const struct snapshot *snapshot, const struct limits_row *row)
{
	u64 waited = limit_longest_wait(snapshot, row, row->user_pid, true);

	if (pressure_is_the_scopes(snapshot, row))
		waited = MAX(waited, MAX(row->stalled_ns, row->io_stalled_ns));
	return MIN(waited, snapshot->window_ns);
}

/* Above memory.high with nothing to swap to, a thread is put to sleep whatever it reads. */
static bool is_thrashing(const struct snapshot *snapshot, const struct limits_row *row)
{
	if (!is_refaulting(snapshot, row) ||
	    (limit_is(row, "memory_high") && limit_kept_percent(row) >= 100 && !row->swap_ins))
		return false;
	if (rule_grade(window_percent(snapshot, refault_wait(snapshot, row)), WAITING_FOR_REFAULTS))
		return true;
	/* Cgroup v1 keeps no pressure. */
	return snapshot->sources[FROM_THREADTIME].failure && !row->stalled_ns &&
	       !row->io_stalled_ns && pressure_is_the_scopes(snapshot, row) &&
	       per_second(snapshot, pages_read_again(row)) >= REFAULTS_UNTIMED_MIN;
}

static void report_thrashing(const struct snapshot *snapshot, struct incident *out,
			     const struct limits_row *row)
{
	u64 waited = refault_wait(snapshot, row);
	bool squeezed = row->pid && row->user_pid != row->pid &&
			(!row->user_pid || limit_kept_percent(row) >= SQUEEZED_PERCENT);
	const char *reader = row->user_pid ? format_process(out, row->user_pid, row->user_comm, 1)
					   : limit_user(out, row);

	add_finding(out,
		    MAX(rule_grade(window_percent(snapshot, waited), WAITING_FOR_REFAULTS),
			SEVERITY_WARNING),
		    waited, "%s reads the same pages %s again and again, under %s%s", reader,
		    row->swap_ins > row->refaults ? "from swap" : "from disk", limit_text(row, out),
		    squeezed && row->user_pid ? incident_text(out, " of which %s holds the most",
							      limit_user(out, row))
					      : "");
	explain(out, "%.0f pages a second were read back after being evicted%s. %s",
		per_second(snapshot, pages_read_again(row)),
		waited ? incident_text(out, ", and it waited %.0f%% of the time",
				       window_percent(snapshot, waited))
		       : "",
		use_text(row, out));
	if (squeezed)
		finding_blame_process(snapshot, out, row->pid, row->comm, row->process_cgroup);
	else
		finding_blame_process(snapshot, out, row->user_pid, row->user_comm,
				      row->user_cgroup);
	fact_text(subject(out), "limit_cgroup", row->cgroup);
	if (row->user_pid)
		finding_victim(snapshot, out, row->user_pid, row->user_comm, row->user_cgroup);
	limit_add_waiters(snapshot, out, row, 0);
	limit_cite(out, row);
	cite(out, row, refaults);
	cite(out, row, swap_ins);
	fact_number(evidence(out), "stalled_ns", waited);
	suggest(out, "cachestat");
	suggest(out, "limits");
}

static void cache_thrashing(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits)
		if (is_first_to_pass(snapshot, row, is_thrashing))
			report_thrashing(snapshot, out, row);
}

/* Its threads' reclaim, as a row with the keys of the process that did the most. */
static struct drsnoop_row reclaim_for(const struct snapshot *snapshot,
				      const struct limits_row *limit)
{
	struct drsnoop_row sum = {};
	u64 most = 0;

	vec_for_each(row, &snapshot->drsnoop) {
		if (text_is(row->kind, "cgroup") ? !cgroup_is_within(row->cgroup, limit->cgroup)
						 : limit->cgroup != NULL)
			continue;
		sum.records += row->records;
		sum.latency_ns += row->latency_ns;
		sum.bytes += row->bytes;
		if (row->latency_ns <= most)
			continue;
		most = row->latency_ns;
		sum.pid = row->pid;
		sum.comm = row->comm;
		sum.cgroup = row->cgroup;
	}
	return sum;
}

static u64 memory_stall(const struct snapshot *snapshot, const struct limits_row *row)
{
	return MAX(pressure_is_the_scopes(snapshot, row) ? row->stalled_ns : 0,
		   limit_longest_wait(snapshot, row, 0, false));
}

static enum severity grade_pressure(const struct snapshot *snapshot, const struct limits_row *row)
{
	bool is_reclaiming = row->hits || (row->cgroup ? row->used > row->limit : row->evictions);
	u64 reclaimed_ns = reclaim_for(snapshot, row).latency_ns;

	if (!is_refaulting(snapshot, row) &&
	    !((is_reclaiming || reclaimed_ns) && limit_kept_percent(row) >= NEARLY_USED_UP))
		return SEVERITY_INFO;
	return MAX(
		rule_grade(window_percent(snapshot, reclaimed_ns), RECLAIMING),
		rule_grade(window_percent(snapshot, memory_stall(snapshot, row)), MEMORY_PRESSURE));
}

static bool is_under_pressure(const struct snapshot *snapshot, const struct limits_row *row)
{
	return grade_pressure(snapshot, row);
}

static void report_pressure(const struct snapshot *snapshot, struct incident *out,
			    const struct limits_row *row)
{
	struct drsnoop_row reclaim = reclaim_for(snapshot, row);
	u64 stalled = MAX(reclaim.latency_ns, memory_stall(snapshot, row));
	const char *holder = limit_user(out, row);

	if (reclaim.pid && reclaim.pid != row->pid)
		add_finding(out, grade_pressure(snapshot, row), stalled,
			    "%s stalls for memory under %s, of which %s holds the most",
			    format_process(out, reclaim.pid, reclaim.comm, 1), limit_text(row, out),
			    holder);
	else if (row->cgroup)
		add_finding(out, grade_pressure(snapshot, row), stalled, "%s stalls at %s", holder,
			    limit_text(row, out));
	else
		add_finding(out, grade_pressure(snapshot, row), stalled,
			    "the host is short of memory, and %s holds the most", holder);
	explain(out, "Threads were stalled for %s, and the limit was hit %llu time%s. %s",
		format_duration(out, stalled), row->hits, plural(row->hits), use_text(row, out));
	finding_blame_process(snapshot, out, row->pid, row->comm, row->process_cgroup);
	fact_text(subject(out), "limit_cgroup", row->cgroup);
	if (reclaim.pid)
		finding_victim(snapshot, out, reclaim.pid, reclaim.comm, NULL);
	limit_add_waiters(snapshot, out, row, 0);
	limit_cite(out, row);
	cite(out, row, hits);
	fact_number(evidence(out), "pressure_ns", row->stalled_ns);
	fact_number(evidence(out), "available_bytes", snapshot->host.available_bytes);
	fact_number(evidence(out), "count", reclaim.records);
	cite(out, &reclaim, latency_ns);
	cite(out, &reclaim, bytes);
	suggest(out, "limits");
	suggest(out, "drsnoop --count-by kind,cgroup,comm");
}

static void memory_pressure(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits)
		if (is_first_to_pass(snapshot, row, is_under_pressure))
			report_pressure(snapshot, out, row);
}

/* What starts up also grows, so the further from its limit, the sooner it must get there. */
static bool is_growing(const struct snapshot *snapshot, const struct limits_row *row)
{
	double percent = limit_kept_percent(row);

	if ((double)row->growth_per_second * (double)snapshot->window_ns / NS_PER_SEC <
		    GROWTH_MIN_KIB * 1024 ||
	    percent >= 100 || (!row->cgroup && snapshot->narrowed && !row->in_scope))
		return false;
	return (percent >= GROWING_NEAR_PERCENT && row->left_ns <= GROWS_SLOWLY_NS) ||
	       (percent >= GROWING_FROM_PERCENT && row->left_ns <= GROWS_FAST_NS);
}

static void memory_growth(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits) {
		bool is_urgent = row->left_ns <= GROWS_FAST_NS &&
				 limit_kept_percent(row) >= GROWING_NEAR_PERCENT;
		const char *scope;

		if (!is_first_to_pass(snapshot, row, is_growing))
			continue;
		add_finding(out, is_urgent ? SEVERITY_CRITICAL : SEVERITY_WARNING, 0,
			    "%s grows by %s a second, and will reach %s in about %s",
			    limit_user(out, row), format_size(out, row->growth_per_second),
			    limit_text(row, out), limit_time_left(out, row));
		explain(out, "It is at %.0f%% of that, and grew throughout the run. %s",
			limit_kept_percent(row), use_text(row, out));
		scope = finding_blame_process(snapshot, out, row->pid, row->comm,
					      row->process_cgroup);
		fact_text(subject(out), "limit_cgroup", row->cgroup);
		limit_cite(out, row);
		cite(out, row, growth_per_second);
		cite(out, row, left_ns);
		if (after_prefix(scope, " --pid "))
			suggest(out, "memleak%s", scope);
		suggest(out, "limits%s", scope);
	}
}

/* The cgroup may have gone with its last process. */
static const char *setting_of(const struct snapshot *snapshot, const char *cgroup)
{
	vec_for_each(row, &snapshot->limits)
		if (limit_is(row, "memory") && text_is(row->cgroup, cgroup))
			return row->setting;
	return NULL;
}

static void oom_kills(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->oomkill, GROUP_BY(comm, limit_cgroup), records, NULL) {
		const char *limit = row->limit_cgroup, *setting = setting_of(snapshot, limit);

		add_finding(out, SEVERITY_CRITICAL, snapshot->window_ns * row->records,
			    "%s was killed for lack of memory",
			    format_process(out, row->pid, row->comm, row->records));
		explain(out, "It held %s of the %s %s%s%s.", format_size(out, row->rss_bytes),
			format_size(out, row->limit_bytes),
			limit ? incident_text(out, "limit of cgroup %s", limit) : "of the host",
			setting ? ", in " : "", setting ?: "");
		finding_blame_process(snapshot, out, row->pid, row->comm, row->cgroup);
		fact_text(subject(out), "limit_cgroup", limit);
		fact_number(evidence(out), "count", row->records);
		cite(out, row, rss_bytes);
		cite(out, row, limit_bytes);
		fact_text(evidence(out), "setting", setting);
		suggest(out, "oomkill");
	}
}

/* A cgroup counts every kill in it, and its limit is to blame only if that was hit. */
static void oom_kills_by_counters(const struct snapshot *snapshot, struct incident *out)
{
	u64 kills = snapshot->host.oom_kills;
	bool host_is_short = !snapshot->limits.len;

	vec_for_each(row, &snapshot->limits) {
		if (!limit_is(row, "memory") || !row->oom_kills || !row->hits)
			continue;
		host_is_short |= !row->cgroup;
		if (!row->cgroup)
			continue;
		kills -= MIN(kills, row->oom_kills);
		add_finding(out, SEVERITY_CRITICAL, snapshot->window_ns * row->oom_kills,
			    "%llu kill%s in cgroup %s, at %s", row->oom_kills,
			    plural(row->oom_kills), row->cgroup, limit_text(row, out));
		explain(out, "The limit is %s. The kernel's log names the victims.", row->setting);
		fact_text(subject(out), "cgroup", row->cgroup);
		fact_text(subject(out), "limit_cgroup", row->cgroup);
		fact_number(evidence(out), "count", row->oom_kills);
		limit_cite(out, row);
		suggest(out, "oomkill");
	}
	if (!kills || (snapshot->narrowed && !host_is_short))
		return;
	add_finding(out, SEVERITY_CRITICAL, snapshot->window_ns * kills,
		    "%llu kill%s for lack of memory", kills, plural(kills));
	explain(out, "The kernel's log names the victims.");
	fact_number(evidence(out), "count", kills);
	suggest(out, "oomkill");
}

static bool missed_memory(const struct snapshot *snapshot)
{
	return snapshot->limits_missed.memory;
}

const struct rule memory_rules[] = {
	{ "memory-pressure", FROM_LIMITS, memory_pressure, .also_needs = SOURCE_BIT(FROM_DRSNOOP),
	  .missed = missed_memory },
	{ "cache-thrashing", FROM_LIMITS, cache_thrashing, .missed = missed_memory },
	{ "memory-growth", FROM_LIMITS, memory_growth, .missed = missed_memory },
	{ "oom-kill", FROM_OOMKILL, oom_kills, oom_kills_by_counters },
	{},
};
