// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/triage.h"

#include <sys/utsname.h>

#include "common/base/clock.h"
#include "tools/triage/thresholds.h"

#define DEFAULT_DURATION (10 * NS_PER_SEC)
#define SLICES 40
#define SLICE_MIN (100 * NS_PER_MS)

static const struct opt opts[] = {
	OPT_FLAG(0, "args", struct triage, with_args,
		 "add each culprit's command line, which may hold secrets"),
	{},
};

static const struct positional positionals[] = { { "duration", "duration" }, {} };

static const struct example examples[] = {
	{ "", "ten seconds of the whole host" },
	{ "--unit postgresql 30", "half a minute of one service" },
	{ "-o incident.html", "a page for a ticket, with flame graphs" },
	{},
};

static int prepare(struct job *job)
{
	struct triage *triage = job->state;
	struct run_wishes wishes;
	int err = job_lead(job, DEFAULT_DURATION, &wishes);

	if (err)
		return err;
	if (wishes.interval)
		return with_fix(fail(EUSAGE, "triage writes one report, so it has no --interval"),
				"use --duration");
	triage->job = job;
	sources_enlist(triage, wishes.format == FORMAT_HTML);
	if (wishes.format == FORMAT_HTML)
		job_slice(job,
			  wishes.duration ? MAX(wishes.duration / SLICES, SLICE_MIN) : NS_PER_SEC);
	job->reports_once = true;
	return 0;
}

static int begin(struct job *job)
{
	struct triage *triage = job->state;

	counters_read(&triage->counters);
	pacer_begin(triage);
	return 0;
}

static int tick(struct job *job)
{
	return pacer_tick(job->state);
}

/* Before the reports, whose own work would otherwise be in the counters. */
static int flush(struct job *job)
{
	struct triage *triage = job->state;

	pacer_end(triage);
	counters_read(&triage->counters);
	return 0;
}

static const char *heading(struct triage *triage, u64 length)
{
	struct utsname host = {};
	struct buf time = {};
	const char *text;

	uname(&host);
	write_time(&time, clock_ns(CLOCK_REALTIME));
	text = words(triage, "Triage of %s%s, Linux %s: %s up to %.19sZ",
		     job_scope(triage->job)->config.narrowed ? "a scope on " : "", host.nodename,
		     host.release, duration(triage, length), buf_str(&time));
	buf_free(&time);
	return text;
}

static int conclude(struct job *job)
{
	struct triage *triage = job->state;
	u64 length = job_summary(job)->duration_ns;

	triage->window = MAX(length, SHORTEST_RUN_NS);
	triage->incident.heading = heading(triage, length);
	triage->incident.if_no_findings =
		source_ran(triage, FROM_THREADTIME)
			? "None: nothing passed a threshold."
			: "None in the counters, which is all that could be checked.";
	sources_finish(triage);
	apply_rules(triage);
	write_checklist(triage);
	write_time_spent(triage);
	write_checks(triage);
	job_write_incident(job, &triage->incident);
	return 0;
}

static int release(struct job *job)
{
	struct triage *triage = job->state;

	sources_free(triage);
	counters_free(&triage->counters);
	counters_free(&triage->pacer.cpus);
	incident_free(&triage->incident);
	return 0;
}

static const struct shape incident_shape = { .kind = RECORD_INCIDENT, .positionals = positionals };

const struct tool triage_tool = {
	.name = "triage",
	.summary = "what is wrong with this host, who is behind it, and what to run next",
	.cost = "runs thirteen tools at once: on every context switch, for each block request and packet, and at the end of system calls, which on a busy host it samples. A page adds runqlat and offcputime.",
	.subject = "what could be wrong",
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
