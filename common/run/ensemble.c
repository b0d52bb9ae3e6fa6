// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/ensemble.h"

#include "common/run/run.h"
#include "common/trace/stack_tracer.h"

int job_excuse(struct job *job, int err)
{
	struct stack_tracer *stacks = job->run->stacks;

	if (!err || !job->observer.record)
		return err;
	job->failure = str_dup(error_cause());
	job->fix = str_dup(error_fix());
	probe_detach(&job->probe);
	if (stacks && stacks->symbolizer.ask_context == &job->probe)
		stacks->symbolizer.ask_kernel = NULL;
	return 0;
}

int job_recall_failure(const struct job *job, int err)
{
	return job->failure ? with_fix(fail(err, "%s", job->failure), "%s", job->fix) : 0;
}

struct job *job_enlist(struct job *job, const struct tool *tool, const char *const *arguments,
		       struct observer observer)
{
	return job_enlist_named(job, tool, tool->name, arguments, observer);
}

struct job *job_enlist_named(struct job *job, const struct tool *tool, const char *name,
			     const char *const *arguments, struct observer observer)
{
	struct run *run = job->run;
	struct job *enlisted = run_add(run, tool);
	u64 default_interval = run->options.default_interval;
	VEC(const char *) argv = {};
	size_t at;

	for (at = run->jobs.len - 1; run->jobs.at[at] != job; at--)
		run->jobs.at[at] = run->jobs.at[at - 1];
	run->jobs.at[at] = enlisted;
	enlisted->observer = observer;
	enlisted->view.tool = name;
	vec_push(&argv, name);
	while (*arguments)
		vec_push(&argv, *arguments++);
	job_excuse(enlisted, run_parse(enlisted, (int)argv.len, (char *const *)argv.at)
				     ?: job_stage(enlisted, prepare));
	run->options.default_interval = default_interval;
	vec_free(&argv);
	return enlisted;
}

int job_lead(struct job *job, u64 default_duration, struct run_wishes *wishes)
{
	struct run *run = job->run;
	int err = output_choose(&run->output, &run->options.output);

	if (!run->options.duration && !run->scope.options.command)
		run->options.duration = default_duration;
	run->quiet = run->ticks_often = true;
	*wishes = (struct run_wishes){ run->output.format, run->options.duration,
				       run->options.interval };
	return err;
}

void job_slice(struct job *job, u64 slice)
{
	job->run->slice = slice;
}

const struct summary *job_summary(const struct job *job)
{
	return &job->run->summary;
}

void job_write_incident(struct job *job, const struct incident *incident)
{
	job_write(job, &(struct record){ .incident = incident });
}
