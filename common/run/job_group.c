// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/job_group.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/run/run.h"
#include "common/stacks/stack_tracer.h"

int job_drop_if_failed(struct job *job, int err)
{
	struct stack_tracer *stacks = job->run->stacks;

	if (!err || !job->parent)
		return err;
	job->failure = str_dup(error_cause());
	job->fix = str_dup(error_fix());
	object_detach(&job->object);
	if (stacks && stacks->symbolizer.ask_context == &job->object)
		stacks->symbolizer.ask_kernel = NULL;
	return 0;
}

int job_recall_failure(const struct job *job, int err)
{
	return job->failure ? with_fix(fail(err, "%s", job->failure), "%s", job->fix) : 0;
}

struct job *job_add_child(struct job *job, const struct tool *tool, const char *const *arguments)
{
	return job_add_child_named(job, tool, tool->name, arguments);
}

struct job *job_add_child_named(struct job *job, const struct tool *tool, const char *name,
				const char *const *arguments)
{
	struct job *child = job_new(job->run, tool, job);
	VEC(const char *) argv = {};

	child->view.tool = name;
	vec_push(&argv, name);
	while (*arguments)
		vec_push(&argv, *arguments++);
	job_drop_if_failed(child, run_parse(child, (int)argv.len, (char *const *)argv.at)
					  ?: job_stage(child, prepare));
	vec_free(&argv);
	return child;
}

int job_become_parent(struct job *job, u64 default_duration, struct user_run_options *options)
{
	struct run *run = job->run;
	int err = output_choose(&run->output, &run->options.output);

	if (!run->options.duration && !run->scope.options.command)
		run->options.duration = default_duration;
	run->quiet = run->ticks_often = true;
	*options = (struct user_run_options){ run->output.format, run->options.duration,
					      run->options.interval };
	return err;
}

void job_set_child_interval(struct job *job, u64 child_interval)
{
	job->child_interval = child_interval;
}

void job_be_quiet(struct job *job)
{
	job->run->quiet = true;
}

void job_cap_maps(struct job *job, u32 entries)
{
	job->run->options.map_cap = entries;
}

void job_keep_rings_small(struct job *job)
{
	job->run->options.small_rings = true;
}

void job_tell(struct job *job, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!stderr_is_writable())
		return;
	progress_clear(job->run);
	say("%s", text);
}

void job_take_notes(struct job *job, string_vec *notes)
{
	vec_for_each(note, &job->run->summary.notes)
		vec_push(notes, *note);
	job->run->summary.notes.len = 0;
}

void job_spare_system_calls(struct job *job)
{
	vec_for_each(each, &job->run->jobs) {
		if (*each == job || !job_is_tracing(*each))
			continue;
		object_leave_out_tracepoint(&(*each)->object, "sys_enter");
		object_leave_out_tracepoint(&(*each)->object, "sys_exit");
	}
}

const struct output_options *job_output_options(const struct job *job)
{
	return &job->run->options.output;
}

int job_default_format(struct job *job, enum format format)
{
	struct run *run = job->run;
	struct output_options *options = &run->options.output;
	int err = output_choose(&run->output, options);

	if (err || options->format != FORMAT_UNSET || run->output.format != FORMAT_TEXT)
		return err;
	options->format = format;
	return output_choose(&run->output, options);
}

struct output *job_output(const struct job *job)
{
	return &job->run->output;
}

bool job_output_is_stalled(const struct job *job)
{
	return run_output_is_stalled(job->run);
}

u64 job_buffer_size(const struct job *job)
{
	return job->run->options.buffer_size;
}

int job_rest(struct job *job, bool rests)
{
	struct object *object = &job->object;

	if (rests == !object->window.open)
		return 0;
	return object_set_window(object, !rests, object->window.generation);
}

void job_drain_rings(const struct job *job)
{
	vec_for_each(ring, &job->run->rings)
		ring_drain(*ring);
}

const struct summary *job_summary(const struct job *job)
{
	return &job->run->summary;
}

void job_write_incident(struct job *job, const struct incident *incident)
{
	job_write(job, &(struct record){ .incident = incident });
}

struct shared_maps *job_shared_maps(const struct job *job)
{
	return &job->run->shared;
}
