// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The run's one stack tracer, for any tool that takes stacks. */
#include "common/run/run.h"
#include "common/run/stacks.h"
#include "common/sym/debug_file.h"
#include "common/trace/stack_preload.h"

#define DEFAULT_DEPTH 512
#define DEPTH_MAX 8192

static const char *const modes[] = { "auto", "kernel", "copy", "fp", NULL };

const struct opt unwind_opts[] = {
	OPT_CHOICE(
		0, "unwind", "MODE", struct stack_options, config.mode, modes,
		"where user stacks are walked: auto, kernel, copy, or fp for frame pointers alone"),
	OPT_UINT(0, "max-depth", "N", struct stack_options, config.depth, 1, DEPTH_MAX,
		 "native frames in a user stack (512)"),
	OPT_FLAG(0, "debuginfod", struct stack_options, debuginfod,
		 "fetch missing symbols from the servers in DEBUGINFOD_URLS"),
	OPT_ALIAS(0, "perf-max-stack-depth", "max-depth"),
	OPT_ALIAS(0, "stack-storage-size", "map-size"),
	OPT_ALIAS(0, "hash-storage-size", "map-size"),
	{},
};

void job_take_stacks(struct job *job, bool user, bool kernel)
{
	job->stacks.config.user = user;
	job->stacks.config.kernel = kernel;
	job->view.with_stacks = (user || kernel) && job->view.kind != RECORD_STACK;
}

bool job_resolve_stack(struct job *job, struct stack_owner *owner, u64 events)
{
	if (stack_tracer_resolve(job->run->stacks, owner, true))
		return true;
	job_lose(job, LOSS_UNMATCHED, events);
	return false;
}

struct pending {
	struct job *job;
	struct record record;
};

static void write_pending(void *context, const struct stack *stack)
{
	struct pending *pending = context;

	pending->record.stack = stack;
	job_write(pending->job, &pending->record);
}

void job_write_with_stack(struct job *job, struct record record, const struct stack_owner *owner)
{
	struct stack_total total = { record.hist ? record.hist->sum : 1,
				     record.hist ? record.hist->count : 1 };

	stack_tracer_name(job->run->stacks, &job->probe, owner, total, write_pending,
			  &(struct pending){ job, record });
}

static int prepare(struct job *job)
{
	job->stacks.config.depth = job->stacks.config.depth ?: DEFAULT_DEPTH;
	return job->stacks.debuginfod ? debuginfod_open() : 0;
}

/* A tool may have chosen an object that takes no stacks. */
static bool has_tracer(const struct job *job)
{
	return job->tool->takes_stacks && job_is_tracing(job) &&
	       probe_has_map(&job->probe, "shared_stack_ring");
}

static int configure(struct job *job)
{
	struct run *run = job->run;

	if (!has_tracer(job))
		return 0;

	if (!run->stacks)
		run->stacks = mem_zalloc(sizeof(*run->stacks));
	run->stacks->symbolizer.debuginfod |= job->stacks.debuginfod;
	return stack_tracer_configure(run->stacks, &job->probe, &run->kernel, job->stacks.config,
				      run->options.buffer_size
					      ?: job->tool->event ? 0
								  : job->buffer_size);
}

static int attach(struct job *job)
{
	struct run *run = job->run;
	bool is_first = has_tracer(job) && !run->stacks->ring.buffer;
	int err = has_tracer(job) ? stack_tracer_start(run->stacks, &job->probe, &run->shared) : 0;

	if (!err && is_first)
		vec_push(&run->rings, &run->stacks->ring);
	if (!err && job->stacks.targets && job->stacks.config.user)
		stack_preload(run->stacks, job->stacks.targets);
	return err;
}

static int flush(struct job *job)
{
	if (job->view.with_stacks)
		symbolizer_next_round(&job->run->stacks->symbolizer);
	return 0;
}

/* The store is trimmed once every job has written what it holds. */
static int report(struct job *job)
{
	struct job *last = NULL;

	vec_for_each(each, &job->run->jobs)
		last = has_tracer(*each) ? *each : last;
	if (job == last)
		stack_tracer_trim(job->run->stacks);
	return 0;
}

/* An event stream has no reports. */
static int tick(struct job *job)
{
	return job->view.kind == RECORD_EVENT && job->view.with_stacks ? flush(job) ?: report(job)
								       : 0;
}

static int conclude(struct job *job)
{
	struct run *run = job->run;
	struct stack_tracer *tracer = run->stacks;
	string_vec advice = {};

	if (!job->stacks.config.user && !job->stacks.config.kernel)
		return 0;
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
		job_lose(job, reason, tracer->lost_by[reason]);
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

const struct stages stack_stages = { .prepare = prepare,
				     .configure = configure,
				     .attach = attach,
				     .tick = tick,
				     .flush = flush,
				     .report = report,
				     .conclude = conclude,
				     .release = release };
