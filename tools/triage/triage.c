// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Triage runs other tools as child jobs (sources.c), and sums their records into rows. At the end
 * those rows, the host's counters and a few facts from /proc become a snapshot (snapshot.c), from
 * which the rules make findings (rule.h).
 */
#include "tools/triage/triage.h"

#include "common/base/clock.h"
#include "common/loader/kernel_bugs.h"
#include "tools/triage/rule.h"

#define DEFAULT_DURATION (10 * NS_PER_SEC)
#define SLICES 40
#define SLICE_MIN (100 * NS_PER_MS)

static const struct opt opts[] = {
	OPT_FLAG(0, "args", struct triage, with_args,
		 "add each culprit's command line, which may hold secrets"),
	OPT_RISK_DEADLOCK(struct triage, risks_deadlock),
	{},
};

static const struct example examples[] = {
	{ "", "ten seconds of the whole host" },
	{ "--unit postgresql 30", "half a minute of one service" },
	{ "-o incident.html", "a page for a ticket, with flame graphs" },
	{},
};

static int prepare(struct job *job)
{
	struct triage *triage = job->state;
	struct user_run_options options;
	int err = job_become_parent(job, DEFAULT_DURATION, &options);

	if (err)
		return err;
	if (options.interval)
		return with_fix(fail(EUSAGE, "triage writes one report, so it has no --interval"),
				"use --duration");
	job_keep_rings_small(job);
	triage->job = job;
	err = sources_add_jobs(triage, options.format == FORMAT_HTML);
	if (err)
		return err;
	if (options.format == FORMAT_HTML)
		job_set_child_interval(job, options.duration
						    ? MAX(options.duration / SLICES, SLICE_MIN)
						    : NS_PER_SEC);
	job->reports_once = true;
	return 0;
}

static int begin(struct job *job)
{
	struct triage *triage = job->state;

	triage->began_at = clock_ns(CLOCK_REALTIME);
	counters_read(&triage->counters);
	duty_cycle_begin(triage);
	return 0;
}

static int tick(struct job *job)
{
	struct triage *triage = job->state;

	counters_follow_hotplug(&triage->counters);
	return duty_cycle_tick(triage) ?: packet_load_tick(triage, UNKNOWN);
}

/* Before the reports, whose own work would otherwise be in the counters. */
static int flush(struct job *job)
{
	struct triage *triage = job->state;

	duty_cycle_end(triage);
	counters_read(&triage->counters);
	return 0;
}

void triage_write_report(struct triage *triage)
{
	triage_write_heading(triage);
	snapshot_read_culprits(&triage->snapshot);
	rules_apply(&triage->snapshot, &triage->incident);
	triage_write_no_findings(triage);
	triage_write_checklist(triage);
	triage_write_time_spent(triage);
	triage_write_checks(triage);
	triage_name_containers(triage);
}

static int conclude(struct job *job)
{
	struct triage *triage = job->state;

	triage->span_ns = job_summary(job)->duration_ns;
	triage->notes = &job_summary(job)->notes;
	triage->own_losses = job_losses(job);
	triage->paused_ns = packet_load_take_pause(triage);
	triage->scope_options = triage_scope_options(triage);
	sources_finish(triage);
	requests_finish(triage);
	snapshot_take(&triage->snapshot, triage);
	triage_write_report(triage);
	job_write_incident(job, &triage->incident);
	return 0;
}

void triage_free(struct triage *triage)
{
	snapshot_free(&triage->snapshot);
	sources_free(triage);
	vec_free(&triage->requests.slow);
	vec_free(&triage->requests.totals);
	counters_free(&triage->counters);
	counters_free(&triage->duty_cycle.cpus);
	counters_free(&triage->packet_load.counters);
	incident_free(&triage->incident);
}

static int release(struct job *job)
{
	triage_free(job->state);
	return 0;
}

static const struct shape incident_shape = { .kind = RECORD_INCIDENT,
					     .positionals = duration_positionals };

const struct tool triage_tool = {
	.name = "triage",
	.summary = "what is wrong with this host, who is behind it, and what to run next",
	.cost = "runs over a dozen tools at once: on every context switch, for each block request, packet and read from a socket, and at the end of system calls. On a busy host it samples packets and system calls. A page adds runqlat and offcputime.",
	.subject = "what could be wrong",
	.urgent = true,
	.examples = examples,
	.shape = &incident_shape,
	.opts = opts,
	.state_size = sizeof(struct triage),
	.stages = { .prepare = prepare,
		    .begin = begin,
		    .tick = tick,
		    .flush = flush,
		    .conclude = conclude,
		    .release = release },
};
