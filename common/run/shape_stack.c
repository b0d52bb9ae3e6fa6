// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Stack tools: BPF calls stack_add(), and the run's one tracer turns the totals into records. */
#include "common/run/stacks.h"

#include <limits.h>
#include <unistd.h>

#include "common/out/hottest.h"
#include "common/run/run.h"
#include "common/sym/debug_file.h"
#include "common/trace/stack_tracer.h"

#define DEFAULT_DEPTH 512
#define DEPTH_MAX 8192
#define LIVE_ROWS 100
#define LIVE_ROWS_WITHOUT_TERMINAL 20

struct state {
	struct stack_config config;
	bool user_only, kernel_only, folded, debuginfod;
	bool delimited, annotated, offsets;
	bool wakers;
	u32 top;
};

static const char *const modes[] = { "auto", "kernel", "copy", "fp", NULL };

static const struct opt opts[] = {
	OPT_FLAG('U', "user-stacks-only", struct state, user_only, "no kernel frames"),
	OPT_FLAG('K', "kernel-stacks-only", struct state, kernel_only, "no user frames"),
	OPT_FLAG('f', "folded", struct state, folded, "the same as --format folded"),
	OPT_UINT(0, "top", "N", struct state, top, 1, UINT_MAX,
		 "a table of the N hottest functions, not stacks"),
	OPT_FLAG('d', "delimited", struct state, delimited, "mark where the kernel's frames begin"),
	OPT_FLAG('a', "annotations", struct state, annotated,
		 "end kernel, JIT and Python frames in _[k], _[j] and _[p]"),
	OPT_FLAG('s', "offset", struct state, offsets, "in text, add each frame's file and offset"),
	OPT_ALIAS('A', "address", "offset"),
	OPT_CHOICE(
		0, "unwind", "MODE", struct state, config.mode, modes,
		"where user stacks are walked: auto, kernel, copy, or fp for frame pointers alone"),
	OPT_UINT(0, "max-depth", "N", struct state, config.depth, 1, DEPTH_MAX,
		 "native frames in a user stack (512)"),
	OPT_FLAG(0, "debuginfod", struct state, debuginfod,
		 "fetch missing symbols from the servers in DEBUGINFOD_URLS"),
	OPT_ALIAS(0, "perf-max-stack-depth", "max-depth"),
	OPT_ALIAS(0, "stack-storage-size", "map-size"),
	OPT_ALIAS(0, "hash-storage-size", "map-size"),
	OPTS_BCC_MAPS,
	{},
};

static const struct positional positionals[] = {
	{ "duration", "duration" },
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

int job_iterate_stacks(struct job *job, const char *program)
{
	return (int)MIN(probe_iterate(&job->probe, program, stack_tracer_drain, job->run->stacks),
			0);
}

static int prepare(struct job *job)
{
	struct state *state = job->shape_state;
	struct stack_style *style = &job->view.style;

	if (state->user_only && state->kernel_only)
		return fail(EUSAGE, "-U and -K together leave no frames");
	state->config.user = !state->kernel_only;
	state->config.kernel = !state->user_only;
	state->config.depth = state->config.depth ? state->config.depth : DEFAULT_DEPTH;
	style->delimited = state->delimited;
	style->annotated = state->annotated;
	style->offsets = state->offsets;
	job->run->options.output.folded |= state->folded;
	if (state->top)
		hottest_view(&job->view, state->top, false);
	return state->debuginfod ? debuginfod_open() : 0;
}

static int configure(struct job *job)
{
	const struct state *state = job->shape_state;
	struct run *run = job->run;

	if (!run->stacks) {
		run->stacks = mem_zalloc(sizeof(*run->stacks));
		vec_push(&run->rings, &run->stacks->ring);
	}
	run->stacks->symbolizer.debuginfod |= state->debuginfod;
	return stack_tracer_configure(run->stacks, &job->probe, &run->kernel, state->config,
				      run->options.buffer_size);
}

static int attach(struct job *job)
{
	return stack_tracer_start(job->run->stacks, &job->probe, &job->run->shared);
}

static void emit(void *job, const struct stack *stack)
{
	job_write(job, &(struct record){ .stack = stack });
}

static int report(struct job *job)
{
	const struct state *state = job->shape_state;
	struct stack_tracer *tracer = job->run->stacks;
	int err =
		stack_tracer_report(tracer, &job->probe, job->generation, state->wakers, emit, job);

	if (job == *vec_last(&job->run->jobs))
		stack_tracer_trim(tracer);
	return err;
}

static int conclude(struct job *job)
{
	struct run *run = job->run;
	struct stack_tracer *tracer = run->stacks;
	string_vec advice = {};

	run_note(run, stack_tracer_completeness(tracer, &job->probe, &run->summary));
	symbolizer_advise(&tracer->symbolizer, &advice);
	vec_for_each(line, &advice)
		run_note(run, *line);
	vec_free(&advice);
	if (tracer->vma_tree_unusable)
		job_note(
			job,
			"BPF cannot read this kernel's list of mappings, so they came from /proc: processes that exit quickly have no user frames");
	if (tracer->files.tables_full)
		job_note(
			job,
			"some unwind tables found no room in the kernel, so stacks through those files were copied, at a higher cost");
	for (int reason = 0; reason < LOSS_REASONS; reason++)
		run->summary.lost_by[reason] += tracer->lost_by[reason];
	memset(tracer->lost_by, 0, sizeof(tracer->lost_by));
	return 0;
}

static int release(struct job *job)
{
	if (job->run->stacks)
		stack_tracer_free(job->run->stacks);
	job->run->stacks = NULL;
	return 0;
}

const struct shape stack_shape = {
	.kind = RECORD_STACK,
	.title = "Stacks",
	.opts = opts,
	.positionals = positionals,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .report = report,
		    .conclude = conclude,
		    .release = release },
};
