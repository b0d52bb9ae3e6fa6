// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Stack tools: BPF calls stack_add(), and the run's one tracer turns the totals into records. */
#include "common/run/stacks.h"

#include <limits.h>
#include <stdint.h>
#include <unistd.h>

#include "common/out/hottest.h"
#include "common/run/query_options.h"
#include "common/run/run.h"

#include "common/stacks/stack_tracer.h"

#define LIVE_ROWS 100
#define LIVE_ROWS_WITHOUT_TERMINAL 20

struct state {
	bool user_only, kernel_only, folded;
	bool delimited, annotated, offsets;
	bool wakers;
	u32 top;
	struct query_options asked;
};

static const struct opt opts[] = {
	OPT_FLAG('U', "user-stacks-only", struct state, user_only, "no kernel frames"),
	OPT_FLAG('K', "kernel-stacks-only", struct state, kernel_only, "no user frames"),
	OPT_FLAG('f', "folded", struct state, folded, "the same as --format folded"),
	OPT_UINT(0, "top", "N", struct state, top, 1, UINT_MAX,
		 "a table of the N hottest functions, not stacks"),
	OPTS_QUERY(struct state),
	OPT_FLAG('d', "delimited", struct state, delimited, "mark where the kernel's frames begin"),
	OPT_FLAG('a', "annotations", struct state, annotated, FRAME_SUFFIXES_HELP),
	OPT_FLAG('s', "offset", struct state, offsets, "in text, add each frame's file and offset"),
	OPT_ALIAS('A', "address", "offset"),
	OPTS_BCC_MAPS,
	{},
};

void job_show_wakers(struct job *job, bool only_wakers)
{
	struct state *state = job->shape_state;

	state->wakers = true;
	job->view.style.waker_only = only_wakers;
}

void job_show_live(struct job *job)
{
	struct state *state = job->shape_state;
	struct run_options *options = &job->run->options;

	job->view.redraw = job->view.timestamp = true;
	options->interval = options->interval ? options->interval : NS_PER_SEC;
	if (!state->top)
		state->top = isatty(STDOUT_FILENO) && !options->output.path
				     ? LIVE_ROWS
				     : LIVE_ROWS_WITHOUT_TERMINAL;
}

void job_keep_stacks(struct job *job)
{
	job->run->stacks->keeps_all = true;
}

bool job_find_stack(struct job *job, struct stack_owner *owner, bool is_last_use)
{
	if (stack_tracer_resolve(job->run->stacks, owner, is_last_use))
		return true;
	/* Otherwise it has just been freed, or the next report will have it. */
	job_lose(job, LOSS_UNMATCHED, is_last_use);
	return false;
}

struct counted {
	struct job *job;
	u64 count;
};

static void emit_counted(void *context, const struct stack *stack)
{
	const struct counted *counted = context;
	struct stack whole = *stack;

	whole.count = counted->count;
	job_write(counted->job, &(struct record){ .stack = &whole });
}

void job_write_totals(struct job *job, struct stack_total *const *totals, size_t count,
		      u32 by_default, struct opt_number asked)
{
	bool is_text = job->run->output.format == FORMAT_TEXT && !job->view.top;
	size_t limit = (asked.given ? asked.value : is_text ? by_default : 0) ?: SIZE_MAX;
	bool filters = query_filters(job->view.query);
	u64 before = job->records;
	size_t next = 0;

	symbolizer_next_round(&job->run->stacks->symbolizer);
	for (; next < count && (filters ? job->records - before : next) < limit; next++)
		stack_tracer_name(job->run->stacks, &job->object, dict_key(totals[next]),
				  *totals[next], emit_counted,
				  &(struct counted){ job, totals[next]->count });
	if (next < count)
		job_mark_truncated(job, limit, limit + count - next);
}

int job_iterate_stacks(struct job *job, struct program_name program)
{
	return (int)MIN(object_iterate(&job->object, program, stack_tracer_drain, job->run->stacks),
			0);
}

static int prepare(struct job *job)
{
	struct state *state = job->shape_state;
	struct stack_style *style = &job->view.style;
	struct output output = {};
	int err;

	if (state->user_only && state->kernel_only)
		return fail(EUSAGE, "-U and -K together leave no frames");
	job_take_stacks(job, !state->kernel_only, !state->user_only);
	style->delimited = state->delimited;
	style->annotated = state->annotated;
	style->offsets = state->offsets;
	job->run->options.output.folded |= state->folded;
	err = query_options_apply(&state->asked, &job->view)
		      ?: output_choose(&output, &job->run->options.output);
	if (!err && (state->top || query_options_want_table(&state->asked, output.format)))
		hottest_view(&job->view, state->top ?: HOTTEST_ALL, false);
	return err;
}

static int conclude(struct job *job)
{
	string_vec notes = {};

	query_explain(job->view.query, job->view.unit, &notes);
	vec_for_each(note, &notes)
		run_warn(job->run, *note);
	vec_free(&notes);
	return 0;
}

static int release(struct job *job)
{
	query_options_free(&((struct state *)job->shape_state)->asked);
	return 0;
}

static void emit(void *context, const struct record *record)
{
	struct job *job = context;
	bool timed = job->view.timed;

	/* Samples that found no room for their times come last, as plain totals. */
	job->view.timed = timed && record->time;
	job_write(job, record);
	job->view.timed = timed;
}

static int report(struct job *job)
{
	const struct state *state = job->shape_state;
	return stack_tracer_report(job->run->stacks, &job->object, job->generation, state->wakers,
				   emit, job);
}

const struct shape stack_shape = {
	.kind = RECORD_STACK,
	.positionals = duration_positionals,
	.state_size = sizeof(struct state),
	.part = { .title = "Stacks",
		  .opts = opts,
		  .after = { .prepare = prepare,
			     .report = report,
			     .conclude = conclude,
			     .release = release } },
};
