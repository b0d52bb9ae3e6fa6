// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* A run's jobs, and what a tool may ask of the runner. */
#include "common/run/run.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "common/run/container_labels.h"
#include "common/run/job_group.h"

void run_init(struct run *run)
{
	*run = (struct run){ .options.output.format = FORMAT_UNSET };
}

struct job *job_new(struct run *run, const struct tool *tool, struct job *parent)
{
	struct job *job = mem_zalloc(sizeof(*job));
	size_t at = run->jobs.len;

	job->tool = tool;
	job->run = run;
	job->parent = parent;
	job->bpf = tool->bpf;
	job->buffer_size = tool->buffer_size;
	job->state = tool->defaults ? mem_dup(tool->defaults, tool->state_size)
				    : mem_zalloc(tool->state_size);
	job->shape_state = mem_zalloc(tool->shape->state_size);
	tool_list_parts(tool, job->parts);
	job->view = (struct view){
		.tool = tool->name,
		.summary = tool->summary,
		.kind = tool->shape->kind,
		.columns = tool->columns,
		.switches = job->state,
		.unit = tool->unit,
	};
	job->object.load_config.job = run->jobs.len;
	vec_push(&run->jobs, job);
	if (!parent)
		return job;
	do
		run->jobs.at[at] = run->jobs.at[at - 1];
	while (run->jobs.at[at--] != parent);
	run->jobs.at[at] = job;
	return job;
}

struct job *run_add(struct run *run, const struct tool *tool)
{
	struct job *job = job_new(run, tool, NULL);

	run->main_job = job;
	if (job->view.kind != RECORD_NONE)
		run_output_subscribe(job);
	return job;
}

int run_each(struct run *run, int (*step)(struct job *job, size_t argument), size_t argument)
{
	/* A step may add child jobs, which have then had theirs. */
	size_t count = run->jobs.len;
	struct job **jobs = mem_dup(run->jobs.at, count * sizeof(void *));
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		if (!jobs[i]->failure)
			err = job_drop_if_failed(jobs[i], step(jobs[i], argument));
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
		object_close(&(*job)->object);
		cgroup_names_free(&(*job)->cgroups);
		strings_free(&(*job)->operands);
		vec_free(&(*job)->subscriptions);
		free((*job)->state);
		free((*job)->shape_state);
		free(*job);
	}
	vec_free(&run->jobs);
	vec_free(&run->rings);
	scope_free(&run->scope);
	kernel_close(&run->kernel);
	shared_maps_close(&run->shared);
	run_output_free(run);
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

struct loop *job_loop(const struct job *job)
{
	return &job->run->loop;
}

const char *job_command_path(const struct job *job)
{
	return job->run->launch.path;
}

struct cgroup_hierarchy job_name_cgroups(struct job *job, const struct cgroup_mount *mount)
{
	if (!mount)
		return (struct cgroup_hierarchy){ HIERARCHY_V2 };
	cgroup_names_init(&job->cgroups, mount);
	return scope_hierarchy_for_bpf(mount, job_kernel(job));
}

const char *job_cgroup_name(struct job *job, u64 id)
{
	return id && job->cgroups.mount ? cgroup_name(&job->cgroups, id) : NULL;
}

void job_default_interval(struct job *job, u64 interval)
{
	if (!job->parent)
		job->run->options.default_interval = interval;
}

void job_note(struct job *job, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!job->whole_host)
		run_note(job->run, str_dup(text));
}

void job_take_note(struct job *job, char *text)
{
	run_note(job->run, text);
}

void job_note_overflow(struct job *job)
{
	run_note_overflow(job->run);
}

void job_set_retries(struct job *job, u64 retries)
{
	if (job->whole_host)
		return;
	job->run->summary.has_retries = true;
	job->run->summary.retries = retries;
}

bool job_may_be_shorter(const struct job *job, u64 length)
{
	const struct run *run = job->run;
	u64 set_length = run->options.duration ?: run->options.interval * run->options.intervals;

	return run->is_trial || (set_length ? set_length < length : !!run->scope.options.command);
}

void job_default_duration(struct job *job, u64 duration)
{
	struct run_options *options = &job->run->options;

	if (!options->duration && !options->interval && !job_scope(job)->options.command)
		options->duration = duration;
}

void job_choose_csv(struct job *job)
{
	job->run->options.output.format = FORMAT_CSV;
}

u32 job_map_size(const struct job *job)
{
	return job->run->options.map_size;
}

void job_hold_command(struct job *job, struct hold hold)
{
	job->run->launch.hold = hold;
}

bool job_any_object(const struct job *job, bool (*holds)(const struct object *object))
{
	vec_for_each(each, &job->run->jobs)
		if (job_is_tracing(*each) && holds(&(*each)->object))
			return true;
	return false;
}

void job_end_run(struct job *job)
{
	loop_stop(&job->run->loop);
}

void job_skip_self(struct job *job)
{
	job->object.load_config.scope.skipped_pid = getpid();
}
