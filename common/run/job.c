// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run's jobs, and what a tool may ask of the runner. */
#include "common/run/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/run/origin.h"

void run_init(struct run *run)
{
	*run = (struct run){ .options.output.format = FORMAT_UNSET };
}

struct job *run_add(struct run *run, const struct tool *tool)
{
	struct job *job = mem_zalloc(sizeof(*job));

	job->tool = tool;
	job->run = run;
	job->bpf = tool->bpf;
	job->buffer_size = tool->buffer_size;
	job->state = tool->defaults ? mem_dup(tool->defaults, tool->state_size)
				    : mem_zalloc(tool->state_size);
	job->shape_state = mem_zalloc(tool->shape->state_size);
	job->view = (struct view){
		.tool = tool->name,
		.summary = tool->summary,
		.kind = tool->shape->kind,
		.columns = tool->columns,
		.switches = job->state,
		.unit = tool->unit,
	};
	job->probe.runtime.job = run->jobs.len;
	vec_push(&run->jobs, job);
	return job;
}

static int call_stage(struct job *job, const struct stages *stages, size_t offset)
{
	int (*stage)(struct job *) =
		stages ? *(int (*const *)(struct job *))((const char *)stages + offset) : NULL;

	return stage ? stage(job) : 0;
}

int job_stage_at(struct job *job, size_t offset)
{
	const struct tool *tool = job->tool;

	return call_stage(job, &tool->stages, offset) ?: call_stage(job, &origin_stages, offset) ?: call_stage(job, &tool->shape->stages, offset)
		?: call_stage(job, tool->event ? &ring_stages : NULL, offset)
		?: call_stage(job, tool->takes_stacks ? &stack_stages : NULL, offset);
}

int run_each(struct run *run, int (*step)(struct job *job, size_t argument), size_t argument)
{
	/* A step may enlist more jobs, which have then had theirs. */
	size_t count = run->jobs.len;
	struct job **jobs = mem_dup(run->jobs.at, count * sizeof(void *));
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		if (!jobs[i]->failure)
			err = job_excuse(jobs[i], step(jobs[i], argument));
	free(jobs);
	return err;
}

void run_free(struct run *run)
{
	vec_for_each(job, &run->jobs)
		job_stage(*job, release);
	vec_for_each(job, &run->jobs) {
		free((*job)->failure);
		free((*job)->fix);
		probe_close(&(*job)->probe);
		cgroup_names_free(&(*job)->cgroups);
		strings_free(&(*job)->operands);
		free((*job)->state);
		free((*job)->shape_state);
		free(*job);
	}
	vec_free(&run->jobs);
	vec_free(&run->rings);
	scope_free(&run->scope);
	kernel_close(&run->kernel);
	shared_maps_close(&run->shared);
	output_close(&run->output);
	strings_free(&run->summary.notes);
	vec_free(&run->summary.stacks);
	vec_free(&run->summary.costs);
	free(run->launch.path);
}

const struct kernel *job_kernel(const struct job *job)
{
	return &job->run->kernel;
}

struct scope *job_scope(const struct job *job)
{
	return &job->run->scope;
}

const char *job_command_path(const struct job *job)
{
	return job->run->launch.path;
}

void job_write(struct job *job, const struct record *record)
{
	struct record labelled = *record;
	struct stack stack;

	labelled.origin = job_record_origin(job, record);
	if (labelled.origin && job->view.kind == RECORD_STACK) {
		stack = *record->stack;
		stack.origin = labelled.origin->name;
		labelled.stack = &stack;
	}
	job->records++;
	if (job->observer.record)
		job->observer.record(job->observer.context, &job->view, &labelled);
	else
		output_record(&job->run->output, &job->view, &labelled);
}

void job_supplement(struct job *job, const struct column *columns, const void *rows, size_t count,
		    size_t row_size)
{
	struct output *output = &job->run->output;
	struct view view = { .tool = job->view.tool,
			     .kind = RECORD_ROW,
			     .columns = columns,
			     .switches = job->state,
			     .supplemented = true };

	if (!count)
		return;
	output_begin(output, &view);
	for (size_t i = 0; i < count; i++)
		output_record(output, &view,
			      &(struct record){ .row = (const char *)rows + i * row_size });
	output_end(output, &view);
}

struct cgroup_hierarchy job_name_cgroups(struct job *job, const struct cgroup_mount *mount)
{
	if (!mount)
		return (struct cgroup_hierarchy){ HIERARCHY_V2 };
	cgroup_names_init(&job->cgroups, mount);
	return hierarchy_for_bpf(mount, job_kernel(job));
}

const char *job_cgroup_name(struct job *job, u64 id)
{
	return id && job->cgroups.mount ? cgroup_name(&job->cgroups, id) : NULL;
}

void job_lose(struct job *job, enum loss_reason reason, u64 events)
{
	job->lost += events;
	job->run->summary.lost_by[reason] += events;
}

void job_default_interval(struct job *job, u64 interval)
{
	job->run->options.default_interval = interval;
}

void job_note(struct job *job, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	run_note(job->run, str_dup(text));
}

void job_skip_self(struct job *job)
{
	job->probe.runtime.scope.skipped_pid = getpid();
}
