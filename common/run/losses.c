// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Losses. BPF keeps a running count for each reason, which is read at the end of each interval.
 * What is new is told at once, since a run that is killed writes no summary.
 */
#include "common/run/run.h"

#include <poll.h>
#include <unistd.h>

#include "common/record/cell.h"
#include "common/run/job_group.h"
#include "common/stacks/stack_tracer.h"

/* The finest percentile that we report is the 99.9th. */
#define NEGLIGIBLE_PERCENT 0.1

static const char *const explanations[LOSS_REASONS] = {
	[LOSS_RING_FULL] =
		"they came faster than they were read: raise --buffer-size, narrow the scope, or write to a file",
	[LOSS_MAP_FULL] = "a table was full: raise --map-size, or narrow the scope",
	[LOSS_NO_MEMORY] = "the kernel had no memory for a task's state: narrow the scope",
	[LOSS_UNMATCHED] = "the kernel did not report both their start and their end",
	[LOSS_RECURSION] =
		"the kernel skipped a BPF program that was already running on that CPU; they may have been outside the scope",
	[LOSS_THROTTLED] =
		"the kernel throttled the sampling: sample less often, or raise kernel.perf_event_max_sample_rate",
};

void job_lose(struct job *job, enum loss_reason reason, u64 events)
{
	job->lost += events;
	job->lost_by[reason] += events;
	job->run->summary.lost_by[reason] += events;
}

static u64 events_in(const struct job *job, const struct record *record)
{
	const struct column *column;

	if (record->hist)
		return record->hist->count;
	if (job->view.kind == RECORD_EVENT)
		return 1;
	if (record->stack)
		return job->view.unit == UNIT_SAMPLES ? record->stack->value
						      : record->stack->events;
	column = column_named(&job->view, job->tool->count_key ?: "count");
	return column && column->role == COLUMN_SUM ? cell_read(&job->view, column, record).uint
						    : 0;
}

void job_count_events(struct job *job, const struct record *record)
{
	job->events_written += events_in(job, record);
}

/* `seen` is what the counters said when they were last read. */
static void take_new(struct job *job, const u64 counters[LOSS_REASONS], u64 seen[LOSS_REASONS])
{
	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		if (counters[reason] > seen[reason]) {
			job_lose(job, reason, counters[reason] - seen[reason]);
			seen[reason] = counters[reason];
		}
	}
}

static void read_object(struct job *job, const struct object *object, u64 seen[LOSS_REASONS])
{
	u64 counters[LOSS_REASONS] = {};

	object_add_losses(object, counters);
	take_new(job, counters, seen);
}

void run_read_losses(struct run *run)
{
	vec_for_each(each, &run->jobs) {
		struct job *job = *each;

		if (!job_is_tracing(job))
			continue;
		read_object(job, &job->object, job->lost_in_bpf);
		if (run->stacks && job->tool->takes_stacks) {
			take_new(job, run->stacks->lost_by, (u64[LOSS_REASONS]){});
			memset(run->stacks->lost_by, 0, sizeof(run->stacks->lost_by));
		}
	}
	if (run->scope.descendants.handle)
		read_object(run->main_job, &run->scope.descendants, run->lost_descendants);
}

bool stderr_is_writable(void)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) > 0;
}

static void warn_inexact(struct job *job, char *text)
{
	job->loss_is_inexact = true;
	run_warn(job->run, text);
}

/* Where events written plus events lost may not be what happened. */
static void note_inexact_losses(struct job *job)
{
	const struct object *object = &job->object, *descendants = &job->run->scope.descendants;
	const char *tool = job->view.tool;

	if (!job_is_tracing(job))
		return;
	if (descendants->handle && object_has_overflowed(descendants, OVERFLOW_TASK_STATE))
		warn_inexact(
			job,
			str_dup("some descendants found no room and are outside the scope, with their own; each counts as one lost event, whatever it did: raise --map-size"));
	if (object_has_overflowed(object, OVERFLOW_TASK_STATE))
		warn_inexact(
			job,
			str_format(
				"some tasks found no room in %s, so its count of lost events is an estimate, and may include what a filter or a minimum would have left out: raise --map-size",
				tool));
	if (object_has_overflowed(object, OVERFLOW_SOCKET_OWNERS))
		warn_inexact(
			job,
			str_dup("some sockets found no room in the table of owners, so they have no age, and no owner or under a scope no records: raise --map-size"));
	if (job->tool->if_full && object_has_overflowed(object, OVERFLOW_OWN))
		warn_inexact(job, str_format("%s ran out of room: %s", tool, job->tool->if_full));
	if (job->lost && (job->has_other_filter || (job->name_filter && job->name_filter->given)))
		warn_inexact(
			job,
			str_format(
				"the events that %s lost include those that its pattern would have left out",
				tool));
}

void run_warn_of_losses(struct run *run)
{
	vec_for_each(job, &run->jobs)
		if (run->quiet || stderr_is_writable())
			note_inexact_losses(*job);
	for (int reason = 0; !run->quiet && reason < LOSS_REASONS; reason++) {
		u64 count = run->summary.lost_by[reason], *said = &run->losses_said[reason];

		if (count == *said || !stderr_is_writable())
			continue;
		progress_clear(run);
		say("%llu event%s lost so far (%s)%s%s", count, plural(count), loss_key(reason),
		    *said ? "" : ": ", *said ? "" : explanations[reason]);
		*said = count;
	}
}

struct job_losses job_losses(const struct job *job)
{
	return (struct job_losses){ job->lost, job->lost_by[LOSS_UNMATCHED], job->events_written,
				    job->loss_is_inexact };
}

double losses_percent(struct job_losses losses)
{
	return losses.written
		       ? 100 * (double)losses.lost / ((double)losses.lost + (double)losses.written)
		       : 100;
}

bool losses_are_negligible(struct job_losses losses)
{
	return !losses.lost || (!losses.is_inexact && losses_percent(losses) < NEGLIGIBLE_PERCENT);
}

static bool all_are_negligible(const struct run *run)
{
	vec_for_each(job, &run->jobs)
		if (!losses_are_negligible(job_losses(*job)))
			return false;
	return true;
}

void run_note_losses(struct run *run)
{
	const struct job *only = run->jobs.len == 1 ? run->jobs.at[0] : NULL;
	bool negligible;

	vec_for_each(job, &run->jobs)
		note_inexact_losses(*job);
	negligible = all_are_negligible(run);
	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		u64 count = run->summary.lost_by[reason];
		struct buf text = {};

		if (!count)
			continue;
		buf_printf(&text, "lost %llu event%s (%s): ", count, plural(count),
			   loss_key(reason));
		if (negligible)
			buf_printf(&text, "under %g%% of all, too few to matter to a count",
				   NEGLIGIBLE_PERCENT);
		else
			buf_puts(&text, explanations[reason]);
		if (!negligible && only && only->events_written)
			buf_printf(&text, "; the report lacks %.3g%% of all events",
				   losses_percent(job_losses(only)));
		run_warn(run, buf_str(&text));
	}
}
