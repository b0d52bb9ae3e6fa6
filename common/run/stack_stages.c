// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The run's one stack tracer, for any tool that takes stacks. */
#include "common/probes/attach_point.h"
#include "common/run/run.h"
#include "common/run/stacks.h"
#include "common/stacks/stack_preload.h"
#include "common/sym/debug_file.h"

#define DEFAULT_DEPTH 512
#define DEPTH_MAX 8192

static const char *const modes[] = { "auto", "kernel", "copy", "fp", NULL };

static const struct opt opts[] = {
	OPT_CHOICE(
		0, "unwind", "MODE", struct stack_options, config.mode, modes,
		"where user stacks are unwound: auto, kernel, copy, or fp for frame pointers alone"),
	OPT_UINT(0, "max-depth", "N", struct stack_options, config.depth, 1, DEPTH_MAX,
		 "native frames in a user stack (512)"),
	OPT_FLAG(0, "debuginfod", struct stack_options, debuginfod,
		 "fetch missing symbols from the servers in DEBUGINFOD_URLS"),
	OPT_FLAG(0, "no-inlines", struct stack_options, no_inlines,
		 "leave out native code's inlined functions, source files and lines"),
	OPT_FLAG(0, "lines", struct stack_options, lines, FRAME_LINES_HELP),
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

	stack_tracer_name(job->run->stacks, &job->object, owner, total, write_pending,
			  &(struct pending){ job, record });
}

static void write_merged(void *context, const struct stack *named)
{
	struct stack stack = *named;

	stack.task.comm = ((struct pending *)context)->record.other ? "[other]" : NULL;
	write_pending(context, &stack);
}

void job_write_merged_stack(struct job *job, struct record record, const struct stack_owner *owner,
			    struct stack_total total)
{
	stack_tracer_name(job->run->stacks, &job->object, owner, total, write_merged,
			  &(struct pending){ job, record });
}

void job_name_stack(struct job *job, const struct stack_owner *owner,
		    void (*use)(void *context, const struct stack *stack), void *context)
{
	stack_tracer_name(job->run->stacks, &job->object, owner, (struct stack_total){ 1, 1 }, use,
			  context);
}

static int prepare(struct job *job)
{
	job->stacks.config.depth = job->stacks.config.depth ?: DEFAULT_DEPTH;
	if (job->stacks.lines && job->stacks.no_inlines)
		return fail(EUSAGE, "--lines needs the lines that --no-inlines leaves out");
	job->view.style.lines = job->stacks.lines;
	return job->stacks.debuginfod ? debug_file_open_debuginfod() : 0;
}

/* A tool may have chosen an object that takes no stacks. */
static bool has_tracer(const struct job *job)
{
	return job->tool->takes_stacks && job_is_tracing(job) &&
	       object_has_map(&job->object, MAP_shared_stack_ring);
}

/* A tool that is one of many, as in triage, starts at once unless there is a scope to read. */
static bool preloads(const struct job *job)
{
	return job->stacks.config.user && (!job->parent || job->run->scope.config.narrowed);
}

static bool reads_dwarf(const struct job *job)
{
	return job->stacks.config.user && !job->stacks.no_inlines && !kernel_avoids("dwarf");
}

/* A tool that is one of many, as in triage, must be as quick as one that goes on tracing. */
static enum reporting reporting_of(const struct job *job)
{
	if (job->interval || job->parent)
		return REPORTS_INTERVALS;
	return job->view.kind == RECORD_EVENT ? REPORTS_EVENTS : REPORTS_ONCE;
}

static int configure(struct job *job)
{
	struct run *run = job->run;
	u64 ring_size = job->tool->event ? 0 : ring_size_for_cpus(&job->object, job->buffer_size);

	if (!has_tracer(job))
		return 0;

	if (!run->stacks)
		run->stacks = mem_zalloc(sizeof(*run->stacks));
	run->stacks->symbolizer.debuginfod |= job->stacks.debuginfod;
	if (reads_dwarf(job))
		debug_infos_enable(&run->stacks->symbolizer.modules, reporting_of(job));
	if (preloads(job))
		stack_preload_configure(run->stacks, &job->object);
	return stack_tracer_configure(run->stacks, &job->object, &run->kernel, job->stacks.config,
				      run->options.buffer_size ?: ring_size);
}

static int attach(struct job *job)
{
	struct run *run = job->run;
	bool is_first = has_tracer(job) && !run->stacks->ring.buffer;
	int err = has_tracer(job) ? stack_tracer_start(run->stacks, &job->object, &run->shared) : 0;
	struct preload preload = { &run->scope, job_command_path(job), job->stacks.points,
				   job->parent || !run->scope.config.narrowed };

	if (!err && is_first)
		vec_push(&run->rings, &run->stacks->ring);
	if (!err && has_tracer(job))
		stack_preload(run->stacks, &job->object, &preload);
	return err;
}

static int flush(struct job *job)
{
	if (job->view.with_stacks)
		symbolizer_next_round(&job->run->stacks->symbolizer);
	return 0;
}

static u64 time_between_reports(const struct job *job)
{
	return job->interval ?: ~0ULL;
}

/* A tool that could take stacks, as tcpdrop can, may not have been asked to. */
static bool holds_stacks(const struct job *job)
{
	return has_tracer(job) && (job->stacks.config.user || job->stacks.config.kernel);
}

/*
 * The store is trimmed once every job has written what it holds: by the job that reports most
 * seldom, or the last of several such.
 */
static int report(struct job *job)
{
	struct job *last = NULL;

	vec_for_each(each, &job->run->jobs)
		if (holds_stacks(*each) &&
		    (!last || time_between_reports(*each) >= time_between_reports(last)))
			last = *each;
	if (job != last)
		return 0;
	job->run->stacks->is_small = job->run->options.map_cap;
	stack_tracer_trim(job->run->stacks);
	return 0;
}

static int tick(struct job *job)
{
	if (has_tracer(job)) {
		stack_tracer_follow_exits(job->run->stacks);
		debug_infos_end_idle(&job->run->stacks->symbolizer.modules.debug_infos);
	}
	if (has_tracer(job) && job_streams_stacks(job)) {
		job_write_timed_stacks(job, false);
		return report(job);
	}
	/* An event stream has no reports. */
	return job->view.kind == RECORD_EVENT && job->view.with_stacks ? flush(job) ?: report(job)
								       : 0;
}

static int emit_unfinished(struct job *job)
{
	if (has_tracer(job) && job_streams_stacks(job))
		job_write_timed_stacks(job, true);
	return 0;
}

/* A probe in a program has no kernel stack on any kernel. */
static bool blames_syscall_tracepoints(const struct job *job)
{
	bool any = false;

	if (!job->stacks.config.kernel || !job->stacks.points)
		return false;
	vec_for_each(point, &job->stacks.points->list) {
		if (point->kind >= PROBE_USER_FUNCTION)
			return false;
		any |= after_prefix(point->name, "syscalls:") != NULL;
	}
	return any;
}

static int conclude(struct job *job)
{
	struct run *run = job->run;
	struct stack_tracer *tracer = run->stacks;
	string_vec advice = {};

	if (!job->stacks.config.user && !job->stacks.config.kernel)
		return 0;
	run_note(run, stack_tracer_completeness(tracer, &job->object, &run->summary));
	symbolizer_advise(&tracer->symbolizer, &advice);
	vms_advise(&tracer->vms, &advice);
	vec_for_each(line, &advice)
		run_note(run, *line);
	vec_free(&advice);
	if (tracer->jobs[job->object.load_config.job].untimed)
		job_note(
			job,
			"%llu samples found no room for their times, so they are in the graph but not in the heat map",
			tracer->jobs[job->object.load_config.job].untimed);
	if (tracer->jobs[job->object.load_config.job].lacked_kernel_stack &&
	    blames_syscall_tracepoints(job))
		job_note(
			job,
			"some hits have no kernel stack, as older kernels give none in the syscalls category: probe t:raw_syscalls:sys_enter or sys_exit");
	if (tracer->vma_tree_unusable)
		job_note(
			job,
			"BPF cannot read this kernel's list of mappings, so they came from /proc: processes that exit quickly have no user frames");
	if (tracer->files.tables_full)
		job_note(
			job,
			"some unwind tables found no room in the kernel, so stacks through those files were copied, at a higher cost");
	return 0;
}

static int release(struct job *job)
{
	if (job->run->stacks)
		stack_tracer_free(job->run->stacks);
	job->run->stacks = NULL;
	return 0;
}

const struct part stacks_part = {
	.title = "Unwinding",
	.opts = opts,
	.after = { .prepare = prepare,
		   .configure = configure,
		   .attach = attach,
		   .tick = tick,
		   .flush = flush,
		   .emit_unfinished = emit_unfinished,
		   .report = report,
		   .conclude = conclude,
		   .release = release },
};
