// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each job has its own interval. At the end of one, BPF is switched to the other generation of the
 * job's maps, the programs still writing to the old one are waited for, and the old one is
 * reported. That wait is slow, so jobs with the same interval share one timer and go through each
 * step together. An event job has no generations: its interval only brings its losses.
 */
#include "common/base/clock.h"
#include "common/loader/generation.h"
#include "common/run/job_group.h"
#include "common/run/run.h"
#include "common/run/stacks.h"
#include "common/sys/host.h"

/* How long a report waits for a slow reader, before the rest of it is held in memory. */
#define READER_PATIENCE_MS 100
/* In place of a period: the trace is over, so every job is due. */
#define LAST 0

static bool has_reports(const struct job *job)
{
	return job->view.kind != RECORD_EVENT && !job_streams_stacks(job);
}

static bool is_due(const struct job *job, u64 period)
{
	return period == LAST || job->interval == period;
}

/* Opens the window, closes it, or moves it on to the next generation. */
static int set_window(struct job *job, bool open)
{
	const struct window *window = &job->object.window;

	job->generation = window->generation;
	if (!job->bpf)
		return 0;
	return object_set_window(&job->object, open, window->generation ^ window->open);
}

static int open_window(struct job *job, size_t unused)
{
	return set_window(job, true);
}

int run_open_window(struct run *run)
{
	return run_each(run, open_window, 0);
}

static int end_generation(struct job *job, size_t period)
{
	if (period == LAST)
		job_list_in_flight(job);
	else if (!is_due(job, period))
		return 0;
	else if (!has_reports(job))
		return job->has_generations ? set_window(job, true) : 0;
	return job_stage(job, flush) ?: set_window(job, period != LAST);
}

static void end_span(struct job *job, u64 now)
{
	job->span_ns = job->run->summary.duration_ns - job->reported_ns;
	job->reported_ns += job->span_ns;
	job->closed_at = now;
}

static void end_spans(struct run *run, u64 period)
{
	u64 now = host_bpf_time();

	run->summary.duration_ns = monotonic_ns() - run->started;
	if (period == LAST)
		run->window_closed = now;
	vec_for_each(job, &run->jobs)
		if (is_due(*job, period))
			end_span(*job, now);
}

/* Closes the generations that are to be reported, and takes in all that belongs to them. */
static int collect(struct run *run, u64 period)
{
	int err = run_each(run, end_generation, period);

	run->output.report_time = clock_ns(CLOCK_REALTIME);
	end_spans(run, period);
	if (!err && run_has_objects(run))
		err = generation_wait_for_programs();
	progress_clear(run);
	vec_for_each(ring, &run->rings)
		ring_drain(*ring);
	if (!err && period == LAST)
		err = run_stage(run, emit_unfinished);
	run_read_losses(run);
	return err;
}

static int report_job(struct job *job, size_t period)
{
	return is_due(job, period) && has_reports(job) ? job_write_report(job) : 0;
}

static int report(struct run *run, u64 period)
{
	int err;

	run->output.stream.patience_ms = period == LAST ? PATIENT : READER_PATIENCE_MS;
	err = run_each(run, report_job, period);
	run->output.stream.patience_ms = 0;
	return err;
}

static int end_interval(struct job *job, size_t period)
{
	if (!is_due(job, period))
		return 0;
	/* Its rows have all been written, so none points to a name. */
	cgroup_names_trim(&job->cgroups);
	return job_write_interval(job, false);
}

static bool any_report_is_due(const struct run *run, u64 period)
{
	vec_for_each(job, &run->jobs)
		if (is_due(*job, period) && has_reports(*job))
			return true;
	return false;
}

/* `self` is the first job that has this timer's period. */
static int on_timer(void *self)
{
	const struct job *first = self;
	struct run *run = first->run;
	u64 period = first->interval;
	int err = 0;

	/* The last report is written when the loop has stopped. */
	if (period == run->options.interval && ++run->intervals_ended == run->options.intervals) {
		loop_stop(&run->loop);
		return 0;
	}
	if (!any_report_is_due(run, period)) {
		end_spans(run, period);
	} else if (run_output_is_stalled(run)) {
		/* This interval joins the next, but its losses cannot wait for the reader. */
		run_read_losses(run);
		run_warn_of_losses(run);
		return 0;
	} else {
		err = collect(run, period) ?: report(run, period);
	}
	/* Writing a report can lose events too. */
	run_read_losses(run);
	return err ?: run_each(run, end_interval, period);
}

/* Such a job only lists what there is, so it has no generation to wait for. */
int job_report_now(struct job *job)
{
	int flush_err = job_stage(job, flush), err;

	end_span(job, host_bpf_time());
	err = job_write_report(job) ?: end_interval(job, LAST);
	return flush_err ?: err;
}

void run_add_interval_timers(struct run *run)
{
	u64_vec periods = {};

	vec_for_each(job, &run->jobs) {
		size_t known = periods.len;

		if ((*job)->interval)
			vec_add_once(&periods, (*job)->interval);
		if (periods.len > known)
			loop_add_timer(&run->loop, (*job)->interval, on_timer, *job);
	}
	vec_free(&periods);
}

static int conclude_job(struct job *job, size_t unused)
{
	return job_stage(job, conclude) ?: job_write_interval(job, true);
}

int run_end_last_interval(struct run *run)
{
	int err = collect(run, LAST);

	/*
	 * The report may wait long for its reader, so detach first. Child jobs' programs stay until
	 * the end, as leaving a tracepoint that others share takes a grace period.
	 */
	vec_for_each(job, &run->jobs)
		if (!(*job)->parent)
			object_detach(&(*job)->object);
	object_detach(&run->scope.descendants);
	err = err ?: report(run, LAST);
	run_read_losses(run);
	/* On a terminal the notes belong under the report. */
	err = err ?: stream_flush(&run->output.stream);
	return err ?: run_each(run, conclude_job, 0);
}
