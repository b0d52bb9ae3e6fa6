// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/registry.h"

#include "common/run/options.h"
#include "common/run/run.h"

#define TOOL(area, name) extern const struct tool name##_tool;
#include "tool_list.inc"
#undef TOOL

const struct listed_tool registry_tools[] = {
#define TOOL(area, name) { &name##_tool, #area },
#include "tool_list.inc"
#undef TOOL
	{},
};

const struct command *const registry_commands[] = {
	&report_command, &doctor_command, &list_command, &help_command, &completion_command, NULL,
};

static bool goes_by(const struct tool *tool, const char *name)
{
	for (const char *const *alias = tool->aliases; alias && *alias; alias++)
		if (streq(*alias, name))
			return true;
	return streq(tool->name, name);
}

const struct tool *tool_named(const char *name)
{
	for (const struct listed_tool *listed = registry_tools; listed->tool; listed++)
		if (goes_by(listed->tool, name))
			return listed->tool;
	return goes_by(&export_tool, name) ? &export_tool : NULL;
}

static int refuse_unknown(const char *name)
{
	int err = fail(EUSAGE, "there is no tool or command '%s'", name);

	for (const struct listed_tool *listed = registry_tools; *name && listed->tool; listed++)
		if (strstr(listed->tool->name, name) || strstr(name, listed->tool->name))
			return with_fix(err, "did you mean %s? bpflight list shows them all",
					listed->tool->name);
	return with_fix(err, "bpflight list shows them all");
}

int registry_dispatch(int argc, char *const *argv)
{
	const struct tool *tool = tool_named(argv[0]);

	if (tool)
		return run_tool(tool, argc, argv);
	for (const struct command *const *command = registry_commands; *command; command++) {
		if (streq((*command)->name, argv[0])) {
			int result = (*command)->main(argc, argv);

			return result < 0 ? error_report(result) : result;
		}
	}
	return error_report(refuse_unknown(argv[0]));
}

static struct usage command_usage(const struct command *command)
{
	return (struct usage){ { command->name }, { { "Options", command->opts } }, command->help };
}

usage_vec registry_usages(void)
{
	usage_vec usages = {};

	for (const struct listed_tool *listed = registry_tools; listed->tool; listed++) {
		const struct tool *tool = listed->tool;

		vec_push(&usages, tool_usage(tool, tool->name));
		for (const char *const *alias = tool->aliases; alias && *alias; alias++)
			vec_push(&usages, tool_usage(tool, *alias));
	}
	vec_push(&usages, tool_usage(&export_tool, export_tool.name));
	for (const struct command *const *command = registry_commands; *command; command++)
		vec_push(&usages, command_usage(*command));
	return usages;
}

int command_parse(const struct command *command, void *state, string_vec *operands, int argc,
		  char *const *argv)
{
	struct usage usage = command_usage(command);

	usage.groups[0].base = state;
	usage.line.operands = operands;
	return usage_parse(&usage, argc, argv);
}
