// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Event tools: the tool turns each record of its ring buffer into a row, which is written or
 * counted.
 */
#include <limits.h>
#include <stdint.h>

#include "common/out/counts.h"
#include "common/run/container_labels.h"
#include "common/run/run.h"
#include "common/run/stacks.h"

#define COUNTS_BYTES_MAX (64 << 20)

struct state {
	const char *count_by;
	u32 rows;
	struct counts counts;
};

static const struct opt opts[] = {
	OPT_LIST(0, "count-by", "FIELDS", struct state, count_by,
		 "a ranked table of counts by these JSON fields, with commas between them"),
	OPT_UINT(0, "rows", "N", struct state, rows, 0, UINT_MAX, "keep that table's first N rows"),
	{},
};

void job_count_by(struct job *job, const char *fields)
{
	struct state *state = job->shape_state;

	state->count_by = state->count_by ?: fields;
}

bool job_counts_by(const struct job *job, const char *field)
{
	const struct state *state = job->shape_state;

	for (size_t i = 0; i < state->counts.nr_fields; i++)
		if (streq(state->counts.fields[i].key, field))
			return true;
	return false;
}

void job_emit(struct job *job, const void *row)
{
	struct state *state = job->shape_state;

	if (state->count_by)
		counts_add(&state->counts,
			   &(struct record){ row, .labels = job_event_labels(job, row) });
	else
		job_write(job, &(struct record){ .row = row });
}

void job_emit_with_stack(struct job *job, const void *row, const struct stack_owner *owner)
{
	struct stack_owner resolved = *owner;

	if ((owner->user || owner->kernel) && !job_resolve_stack(job, &resolved, 1))
		return;
	if (job->view.with_stacks)
		job_write_with_stack(job, (struct record){ .row = row }, &resolved);
	else
		job_emit(job, row);
}

static int prepare(struct job *job)
{
	struct state *state = job->shape_state;

	if (state->count_by)
		return counts_init(&state->counts, &job->view, state->count_by, COUNTS_BYTES_MAX);
	return state->rows ? fail(EUSAGE, "--rows needs --count-by") : 0;
}

static int configure(struct job *job)
{
	job_skip_self(job);
	return 0;
}

static void write_count(void *job, const struct record *record)
{
	if (record->other)
		job_note(
			job,
			"the fields had more values than fit in %d MiB, and the rest are summed as [other]: count by fewer, or use --interval",
			COUNTS_BYTES_MAX >> 20);
	job_write(job, record);
}

static int report(struct job *job)
{
	struct state *state = job->shape_state;
	size_t limit = state->rows && !job->parent ? state->rows : SIZE_MAX;

	job_mark_truncated(job, limit, counts_take(&state->counts, limit, write_count, job));
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->shape_state;

	counts_free(&state->counts);
	return 0;
}

const struct shape uncounted_event_shape = {
	.kind = RECORD_EVENT,
	.state_size = sizeof(struct state),
	.part = { .after = { .configure = configure } },
};

const struct shape event_shape = {
	.kind = RECORD_EVENT,
	.state_size = sizeof(struct state),
	.part = { .title = "Counting",
		  .opts = opts,
		  .after = { .prepare = prepare,
			     .configure = configure,
			     .report = report,
			     .release = release } },
};
