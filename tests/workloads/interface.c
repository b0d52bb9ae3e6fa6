// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Prints each command, its options, and the JSON keys of its columns, with each switch in turn. */
#include <stdio.h>

#include "common/run/run.h"
#include "tools/registry.h"

static void print_keys(const char *name, const struct column *columns)
{
	for (const struct column *column = columns; column && column->size; column++)
		if (column->key)
			printf("%s key %s\n", name, column->key);
}

/* Preparing needs no privileges, and settles the columns. */
static void print_keys_with(const char *name, const struct option_use *option)
{
	const struct tool *tool = tool_named(name);
	char *flag = option ? str_format("--%s=1", option->target->name) : NULL;
	VEC(const char *) argv = {};
	struct run run;
	struct job *job;

	vec_push(&argv, name);
	for (const char *const *word = tool->trial; word && *word; word++)
		vec_push(&argv, *word);
	if (flag && !option->target->value)
		*strchr(flag, '=') = 0;
	if (flag)
		vec_push(&argv, flag);
	run_init(&run);
	job = run_add(&run, tool);
	job->view.tool = name;
	if (!run_parse(job, (int)argv.len, (char *const *)argv.at) && !job_stage(job, prepare))
		print_keys(name, job->view.columns);
	run_free(&run);
	vec_free(&argv);
	free(flag);
}

static void print_usage(const struct usage *usage)
{
	const char *name = usage->line.name;
	const struct positional *positionals = usage->line.positionals;
	const struct tool *tool = tool_named(name);
	option_vec options = usage_options(usage);

	printf("%s command\n", name);
	for (int i = 0; positionals && positionals[i].name; i++)
		printf("%s positional %d --%s\n", name, i + 1, positionals[i].option);
	if (tool) {
		print_keys(name, tool->columns);
		print_keys_with(name, NULL);
	}
	vec_for_each(option, &options) {
		const struct opt *target = option->target;

		if (option->letter)
			printf("%s flag -%c --%s\n", name, option->letter, target->name);
		if (option->name)
			printf("%s flag --%s%s\n", name, option->name, target->value ? "=" : "");
		for (const char *const *choice = target->choices; choice && *choice; choice++)
			printf("%s flag --%s=%s\n", name, target->name, *choice);
		if (tool)
			print_keys_with(name, option);
	}
	vec_free(&options);
}

int main(void)
{
	usage_vec usages = registry_usages();

	vec_for_each(usage, &usages)
		print_usage(usage);
	vec_free(&usages);
	return 0;
}
