// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Timed stacks. BPF sends each sample or wait through the ring buffer, as its time and the ids of
 * its stacks, which are still sent only once. A job that streams them is like an event job: it has
 * no reports, and so never waits for a generation to end, or lists the sleepers before its own end.
 */
#include "common/base/clock.h"
#include "common/run/run.h"
#include "common/run/stacks.h"
#include "common/stacks/stack_tracer.h"

/* Naming them in batches asks about each stack, and each perf map, less often. */
#define BATCH_NS (200 * NS_PER_MS)

void job_time_stacks(struct job *job)
{
	job->view.timed = true;
	job->stacks.config.timing = TIMING_STREAM;
	job->interval = NS_PER_SEC;
}

int job_time_stacks_for_format(struct job *job, bool has_heat_map)
{
	const struct run_options *options = &job->run->options;
	struct output output = {};

	/* A format that cannot be chosen is refused later. */
	if (job->parent || output_choose(&output, &options->output))
		return 0;
	if (output.format == FORMAT_HTML && has_heat_map) {
		job->view.timed = true;
		job->stacks.config.timing = TIMING_REPORT;
	} else if (output.format == FORMAT_PERFETTO || output.format == FORMAT_PERF_SCRIPT) {
		if (options->interval && !job->view.redraw)
			return with_fix(
				fail(EUSAGE,
				     "%s has each stack with its own time, so it takes no --interval",
				     output_format_names[output.format]),
				"to stop after a time, use --duration");
		job_time_stacks(job);
	}
	return 0;
}

static void emit(void *job, const struct record *record)
{
	job_write(job, record);
}

void job_write_timed_stacks(struct job *job, bool at_once)
{
	struct stack_tracer *tracer = job->run->stacks;
	struct stack_job *kept = &tracer->jobs[job->object.load_config.job];
	u64 now = monotonic_ns();

	if (!kept->timed[job->generation].len || (!at_once && now - kept->written_at < BATCH_NS))
		return;
	kept->written_at = now;
	stack_tracer_report(tracer, &job->object, job->generation, false, emit, job);
}

int job_flush_timed_stacks(struct job *job)
{
	int err;

	if (!job_is_tracing(job) || !job_streams_stacks(job))
		return 0;
	err = job_stage(job, flush);
	stack_tracer_drain(job->run->stacks);
	job_write_timed_stacks(job, true);
	return err;
}
