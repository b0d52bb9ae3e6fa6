// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/probes.h"

#include "common/run/run.h"

#include "common/trace/generation.h"
#include "common/trace/instance.h"

static int check_kind(const struct job *job, const struct probes *probes,
		      const struct probe_spec *spec)
{
	bool is_function = spec->kind == PROBE_KERNEL_FUNCTION || spec->kind == PROBE_USER_FUNCTION;

	if (probes->with_returns && !is_function)
		return with_fix(fail(EUSAGE, "%s times functions, and %s has no return",
				     job->view.tool, spec->text),
				"funccount, stackcount and trace take it");
	if (spec->on_return && !probes->with_returns && !probes->has_programs)
		return with_fix(
			fail(EUSAGE,
			     "%s counts calls as they start, so it takes no r:", job->view.tool),
			"to count returns: bpflight trace %s --count-by function", spec->text);
	return 0;
}

int probes_prepare(struct job *job)
{
	struct probes *probes = job->state;
	int err = 0;

	templates_register();
	if (!job->operands.len)
		return with_fix(fail(EUSAGE, "%s needs something to probe", job->view.tool),
				"see bpflight help %s; bpflight tplist lists what there is",
				job->view.tool);
	for (size_t i = 0; !err && i < job->operands.len; i++) {
		const char *text = job->operands.at[i];

		vec_push(&probes->specs, (struct probe_spec){});
		err = spec_parse(vec_last(&probes->specs), text,
				 probes->has_programs ? spec_length(text) : strlen(text),
				 probes->is_regex)
			      ?: check_kind(job, probes, vec_last(&probes->specs));
	}
	return err;
}

void probes_init(struct job *job)
{
	struct probes *probes = job->state;

	targets_init(&probes->targets, &job->probe, job_kernel(job), job_scope(job),
		     job_command_path(job));
	job->stacks.targets = &probes->targets;
}

int probes_configure(struct job *job)
{
	struct probes *probes = job->state;
	bool any_returns = false;
	int err = 0;

	probes_init(job);
	for (size_t i = 0; !err && i < probes->specs.len; i++) {
		const struct probe_spec *spec = &probes->specs.at[i];

		any_returns |= probes->with_returns || spec->on_return;
		if (spec->library)
			job_skip_self(job);
		err = targets_add(&probes->targets, spec, probes->with_returns || spec->on_return);
	}
	if (!probes->has_programs)
		targets_drop_repeats(&probes->targets);
	if (!any_returns)
		probe_resize(&job->probe, "activations", 1);
	return err;
}

void probes_satisfy(struct job *job)
{
	job->run->satisfied = true;
}

void probes_note(struct job *job)
{
	struct targets *targets = &((struct probes *)job->state)->targets;

	vec_for_each(note, &targets->notes)
		job_note(job, "%s", *note);
	strings_free(&targets->notes);
	if (targets->left_out == 1)
		job_note(job, "one place is left out, %s", targets->first_left_out);
	else if (targets->left_out)
		job_note(job, "%u places are left out, such as %s", targets->left_out,
			 targets->first_left_out);
	free(targets->first_left_out);
	targets->first_left_out = NULL;
	targets->left_out = 0;
}

int probes_attach(struct job *job)
{
	struct probes *probes = job->state;
	int err = targets_attach(&probes->targets);

	symtab_free(&probes->targets.kallsyms.table);
	if (!err)
		probes_note(job);
	return err;
}

static void count_entry(void *count, const void *key, const void *value)
{
	++*(u64 *)count;
}

int probes_conclude(struct job *job)
{
	u64 open = 0;
	int err = map_visit(&job->probe, "activations", count_entry, &open);

	if (open)
		job_note(
			job,
			"%llu call%s had not returned by the end: still running, or left by an exception, an exit or a jump to another file",
			open, plural(open));
	return err;
}

int probes_release(struct job *job)
{
	struct probes *probes = job->state;

	targets_free(&probes->targets);
	vec_for_each(spec, &probes->specs)
		spec_free(spec);
	vec_free(&probes->specs);
	return 0;
}

void bpflight_trial(void)
{
}
