// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The recorder runs triage's sources and the timeline for good. Each second it cuts what the
 * sources said into a slice (slice.c), and applies triage's rules to the last two (window.c), and
 * now and then to the last ten. A finding that is new (faults.c), a rule of --when or a signal is a
 * trigger. The timeline is then held, and a few seconds later explained (explain.c) and saved
 * (save.c).
 */
#include "tools/recorder/recorder.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/loader/kernel_bugs.h"
#include "common/run/loop.h"
#include "common/sys/host.h"
#include "tools/net/lib/turns.h"
#include "tools/registry.h"
#include "tools/triage/rule.h"

#define DEFAULT_DIRECTORY "/var/lib/bpflight"
#define WINDOW_MAX_NS (600 * NS_PER_SEC)
#define AFTER_NS (3 * NS_PER_SEC)
#define AFTER_MAX_NS (10 * NS_PER_SEC) /* where more triggers follow */
#define LONG_WINDOW_EVERY 5	       /* slices */
/* Each table is emptied, or gone through, every second. */
#define TABLE_ENTRIES 16384
#define SMALL_HOST_CPUS 8
#define REQUESTS_HOLD_NS (10 * NS_PER_SEC)
/* However many faults there are: so many snapshots at once, and then one in each such time. */
#define RATION 30
#define RATION_NS (120 * NS_PER_SEC)

static const struct recorder defaults = { DEFAULT_DIRECTORY, .window_ns = 30 * NS_PER_SEC,
					  .max_disk = 1 << 30 };

static const struct opt opts[] = {
	OPT_TEXT(0, "dir", "DIR", struct recorder, directory,
		 "where snapshots go (" DEFAULT_DIRECTORY ")"),
	OPT_DURATION(0, "window", struct recorder, window_ns,
		     "how much a snapshot has from before its trigger (30s)"),
	OPT(0, "when", "RULE", when, struct recorder, rules,
	    "also at 'runq>TIME', 'disk[:NAME]>TIME', 'request[:PORT]>TIME', 'pressure:cpu|memory|io>PERCENT' or 'probe:PROBE'",
	    .adds_up = true),
	OPT_SIZE(0, "max-disk", struct recorder, max_disk, 1, ~0ULL >> 1,
		 "remove the oldest snapshots beyond this (1G)"),
	OPT_TEXT(0, "metrics", "FILE", struct recorder, metrics_path,
		 "count the snapshots in this file, for node_exporter"),
	OPT_FLAG(0, "args", struct recorder, triage.with_args,
		 "add command lines, which may hold secrets"),
	OPT_RISK_DEADLOCK(struct recorder, triage.risks_deadlock),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct snapshot_row, header),
	COLUMN(struct snapshot_row, trigger, COL_STRING, "trigger", "TRIGGER", -16),
	COLUMN(struct snapshot_row, path, COL_STRING, "path", "SNAPSHOT", -54),
	COLUMN(struct snapshot_row, kind, COL_STRING, "kind", NULL, 0),
	COLUMN(struct snapshot_row, severity, COL_STRING, "severity", NULL, 0),
	COLUMN(struct snapshot_row, title, COL_STRING, "title", "FIRST FINDING", 0),
	{},
};

static const struct example examples[] = {
	{ "--dir incidents", "save whatever triage's rules find, and at SIGUSR1" },
	{ "--when 'request:443>500ms' --when 'runq>50ms'", "and at thresholds of your own" },
	{ "--unit api --when 'probe:c:abort'", "one service, and when it calls a function" },
	{},
};

static bool is_within_ration(struct recorder *recorder, u64 time)
{
	u64 until = MAX(recorder->rationed_until, time) + RATION_NS;

	if (until > time + RATION * RATION_NS)
		return false;
	recorder->rationed_until = until;
	return true;
}

/* `asked` has the asker, its names, its time and where to look. This takes `words`, for its mark.
 */
static void pull_trigger(struct recorder *recorder, struct trigger asked, char *words)
{
	struct trigger *trigger = &recorder->trigger;

	if (!trigger->asker && asked.asker != BY_SIGNAL &&
	    !is_within_ration(recorder, asked.time)) {
		job_tell(recorder->triage.job,
			 "no snapshot for %s: there have been too many of late", words);
		faults_retry(&recorder->faults, asked.time, asked.time, asked.time + RATION_NS);
		recorder->counts.skipped++;
		recorder->counts.changed = true;
		free(words);
		return;
	}
	if (!trigger->asker) {
		*trigger = asked;
		trigger->began = asked.time;
	} else if (asked.asker > trigger->asker) {
		trigger->asker = asked.asker;
		trigger->kind = asked.kind;
		trigger->name = asked.name;
		trigger->time = asked.time;
	}
	trigger->from = MIN(trigger->from, asked.from);
	trigger->due = MAX(trigger->due, MIN(asked.time + AFTER_NS, trigger->began + AFTER_MAX_NS) -
						 SLICE_NS / 2);
	if (trigger->nr_marks < MARKS_MAX)
		trigger->marks[trigger->nr_marks++] =
			(struct flight_mark){ asked.time, str_format("trigger: %s", words) };
	free(words);
}

/* Holding reads the ring buffers, so it cannot be done by whoever pulls the trigger from one. */
static int hold_timeline(void *self)
{
	struct recorder *recorder = self;

	if (recorder->trigger.asker && !recorder->trigger.is_held) {
		recorder->trigger.is_held = true;
		flight_hold(recorder->flight);
	}
	return 0;
}

static void clear_trigger(struct trigger *trigger)
{
	for (size_t i = 0; i < trigger->nr_marks; i++)
		free((char *)trigger->marks[i].text);
	*trigger = (struct trigger){};
}

static u64 before(u64 time, u64 ns)
{
	return time - MIN(time, ns);
}

static void user_signal(struct job *job)
{
	struct recorder *recorder = job->state;
	u64 now = host_bpf_time();

	pull_trigger(recorder,
		     (struct trigger){ BY_SIGNAL, "signal", "signal", now,
				       .from = before(now, recorder->window_ns) },
		     str_dup("SIGUSR1"));
}

static void see_rule(struct recorder *recorder, const struct when *rule, u64 time, const char *comm,
		     u32 pid)
{
	if (!faults_see(&recorder->faults, rule->text, time))
		return;
	pull_trigger(recorder,
		     (struct trigger){ BY_RULE, when_kind_names[rule->kind], rule->text, time,
				       .from = before(time, SHORT_WINDOW * SLICE_NS) },
		     comm ? str_format("%s, by %.*s (%u)", rule->text, COMM_SIZE, comm, pid)
			  : str_dup(rule->text));
}

static void on_rule_event(void *self, const struct view *view, const struct record *record)
{
	const struct event_header *header = record->row;
	const struct when *rule = self;

	/* At the end, a tool also lists what is unfinished. */
	if (rule->job->object.window.open)
		see_rule(rule->job->parent->state, rule, header->time, header->comm, header->pid);
}

/* Each but pressure is an event tool, with the threshold as its minimum. */
static int add_rule(struct job *job, struct when *rule)
{
	static const struct consumer consumer = { .record = on_rule_event };
	static const char *const tools[WHEN_KINDS] = { "runqslower", "biosnoop", "reqslower", NULL,
						       "trace" };
	static const char *const subjects[WHEN_KINDS] = {
		[WHEN_DISK] = "--disk", [WHEN_REQUEST] = "--port"
	};
	char *minimum = opt_keep(str_format("--min=%lluns", rule->threshold));
	const char *const *arguments =
		LIST(minimum, rule->subject ? subjects[rule->kind] : NULL, rule->subject);

	if (rule->kind == WHEN_PRESSURE)
		return 0;
	rule->job = job_add_child(job, tool_named(tools[rule->kind]),
				  rule->kind == WHEN_PROBE ? LIST(rule->subject) : arguments);
	job_subscribe(rule->job, &consumer, rule);
	return job_recall_failure(rule->job, EUSAGE);
}

static void check_pressure(struct recorder *recorder)
{
	const struct slice *slice = *vec_last(&recorder->slices);

	vec_for_each(rule, &recorder->rules) {
		u64 stalled = counters_pressure_ns(&slice->counters, PRESSURE_CPU + rule->resource);

		if (rule->kind == WHEN_PRESSURE && stalled != UNKNOWN &&
		    counters_percent(stalled, MAX(slice->counters.span_ns, SLICE_NS)) >
			    (double)rule->threshold)
			see_rule(recorder, rule, slice->end, NULL, 0);
	}
}

static void judge_latest(struct recorder *recorder, size_t len)
{
	slice_vec *slices = &recorder->slices;
	struct window_of_slices window;
	struct incident incident = {};
	const struct finding *finding;
	bool is_short = len <= SHORT_WINDOW;

	len = MIN(len, slices->len);
	window_merge(&window, slices->at + slices->len - len, len);
	rules_apply(&window.snapshot, &incident);
	finding = faults_see_findings(&recorder->faults, &incident, window.end);
	vec_for_each(each, &incident.findings)
		for (size_t i = 0; is_short && i < len; i++)
			window.slices[i]->has_findings |= finding_is_worth_a_snapshot(*each);
	if (finding)
		pull_trigger(recorder,
			     (struct trigger){ BY_FINDING, finding->kind, finding->kind, window.end,
					       .from = before(window.start, SLICE_NS),
					       .long_from = is_short ? 0 : window.start },
			     str_format("%s: %s", finding->kind, finding->title));
	incident_free(&incident);
	window_free(&window);
}

/* Over seconds that a snapshot has, the long window could find the same fault by another name. */
static bool is_time_for_long_window(const struct recorder *recorder)
{
	const slice_vec *slices = &recorder->slices;

	return recorder->nr_sliced % LONG_WINDOW_EVERY == 0 && !recorder->trigger.asker &&
	       slices->at[slices->len - MIN(slices->len, LONG_WINDOW)]->start >=
		       recorder->saved_until;
}

static void end_slice(struct recorder *recorder, bool is_last)
{
	struct trigger *trigger = &recorder->trigger;

	slices_cut(recorder, is_last);
	check_pressure(recorder);
	if (is_last || recorder->slices.len >= SHORT_WINDOW)
		judge_latest(recorder, SHORT_WINDOW);
	if (is_time_for_long_window(recorder))
		judge_latest(recorder, LONG_WINDOW);
	faults_expire(&recorder->faults, recorder->sliced_at);
	if (trigger->asker && (is_last || recorder->sliced_at >= trigger->due)) {
		hold_timeline(recorder);
		flight_hold(recorder->flight);
		save_snapshot(recorder);
		flight_release(recorder->flight);
		clear_trigger(trigger);
		recorder->saved_until = recorder->sliced_at;
		malloc_trim(0);
	}
}

/* One unit serves a fleet of unlike kernels, so most tools may be missing. These may not. */
static int check_essentials(const struct recorder *recorder)
{
	int err = job_recall_failure(recorder->triage.sources[FROM_THREADTIME].job, EIO);

	vec_for_each(rule, &recorder->rules)
		if (!err && rule->job)
			err = job_recall_failure(rule->job, EIO);
	return err;
}

static void tell_failures(struct recorder *recorder)
{
	for (int id = 0; id < SOURCES; id++) {
		const struct job *source = recorder->triage.sources[id].job;

		if (!source || !source->failure || source->whole_host ||
		    recorder->failures_told & SOURCE_BIT(id))
			continue;
		recorder->failures_told |= SOURCE_BIT(id);
		job_tell(recorder->triage.job, "going on without %s: %s", source->tool->name,
			 source->failure);
	}
}

static void pace_requests(struct recorder *recorder)
{
	job_drop_if_failed(recorder->triage.sources[FROM_REQSLOWER].job,
			   packet_load_tick(&recorder->triage, REQUESTS_HOLD_NS));
}

static int on_interval(void *self, const struct interval *interval)
{
	struct recorder *recorder = self;

	if (interval->is_last)
		return 0;
	end_slice(recorder, false);
	counts_publish(recorder, false);
	pace_requests(recorder);
	vec_for_each(rule, &recorder->rules)
		if (rule->kind == WHEN_REQUEST)
			turns_begin_interval(rule->job);
	tell_failures(recorder);
	/* Better to be restarted than to run blind, but first it saves what it has. */
	if (check_essentials(recorder))
		job_end_run(recorder->triage.job);
	return 0;
}

static const char *const *flight_arguments(struct job *job, const char *tool)
{
	static const char *const risk[] = { "--risk-deadlock", NULL };
	const struct recorder *recorder = job->state;

	return recorder->triage.risks_deadlock && streq(tool, "profile") ? risk : NULL;
}

static int prepare(struct job *job)
{
	struct recorder *recorder = job->state;
	int err;

	if (recorder->window_ns < SLICE_NS || recorder->window_ns > WINDOW_MAX_NS)
		return fail(EUSAGE, "--window must be from 1s to 10m");
	job->view.type = "snapshot";
	job->interval = SLICE_NS;
	job_set_child_interval(job, SLICE_NS);
	job_be_quiet(job);
	job_cap_maps(job,
		     ring_possible_cpus() > SMALL_HOST_CPUS ? 2 * TABLE_ENTRIES : TABLE_ENTRIES);
	recorder->triage.job = job;
	recorder->flight = flight_add_with(
		job, &(struct flight_options){ recorder->window_ns, recorder->triage.with_args,
					       flight_arguments });
	err = slices_add_sources(recorder);
	vec_for_each(rule, &recorder->rules)
		err = err ?: add_rule(job, rule);
	return err;
}

static int configure(struct job *job)
{
	job_spare_system_calls(job);
	return 0;
}

static int attach(struct job *job)
{
	return check_essentials(job->state) ?: saves_begin(job->state);
}

static int begin(struct job *job)
{
	static const struct consumer slicer = { .interval = on_interval };
	struct recorder *recorder = job->state;
	struct triage *triage = &recorder->triage;
	int err = counts_begin(recorder);

	if (err)
		return err;
	slices_begin(recorder);
	vec_for_each(rule, &recorder->rules)
		if (rule->kind == WHEN_PRESSURE &&
		    !dict_len(&triage->counters.after[PRESSURE_CPU + rule->resource]))
			return with_fix(fail(EOPNOTSUPP,
					     "this kernel keeps no pressure, which '%s' needs",
					     rule->text),
					"boot it with psi=1");
	tell_failures(recorder);
	job_take_notes(job, &recorder->notes);
	prctl(PR_GET_NAME, recorder->faults.own_name);
	job_subscribe(job, &slicer, recorder);
	loop_add_timer(job_loop(job), EVERY_WAKEUP, hold_timeline, recorder);
	/* It must not wait for its own code, when memory is short or the disk hangs. */
	mlockall(MCL_CURRENT | MCL_ONFAULT);
	return 0;
}

/* A server that stalls must be followed again at once. */
static int tick(struct job *job)
{
	struct recorder *recorder = job->state;

	saves_collect(recorder, false);
	if (recorder->triage.packet_load.paused_at)
		pace_requests(recorder);
	return 0;
}

static int conclude(struct job *job)
{
	struct recorder *recorder = job->state;
	const struct snapshot_counts *counts = &recorder->counts;

	end_slice(recorder, true);
	saves_collect(recorder, true);
	counts_publish(recorder, true);
	if (!job->records)
		job_tell(job, "no snapshots: %s", job->tool->if_empty);
	if (counts->lost || counts->skipped)
		job_note(
			job,
			"%llu snapshot%s could not be written, and %llu skipped as there were too many",
			counts->lost, plural(counts->lost), counts->skipped);
	return check_essentials(recorder);
}

static int release(struct job *job)
{
	struct recorder *recorder = job->state;

	slices_free(recorder);
	triage_free(&recorder->triage);
	clear_trigger(&recorder->trigger);
	faults_free(&recorder->faults);
	when_free(&recorder->rules);
	strings_free(&recorder->notes);
	dict_free(&recorder->counts.saved);
	return 0;
}

static const struct shape recorder_shape = { .kind = RECORD_EVENT,
					     .positionals = duration_positionals };

const struct tool recorder_tool = {
	.name = "recorder",
	.summary =
		"keep the last seconds in memory, and save and explain them when something goes wrong",
	.cost = "runs most of triage's tools and the timeline for good: on every context switch, for each block request, and on packets unless they keep the host busy. It hooks no system calls.",
	.subject = "snapshots",
	.if_empty = "none was triggered and written; SIGUSR1 takes one by hand",
	.urgent = true,
	.examples = examples,
	.shape = &recorder_shape,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct recorder),
	.defaults = &defaults,
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .begin = begin,
		    .tick = tick,
		    .conclude = conclude,
		    .release = release },
	.user_signal = user_signal,
};
