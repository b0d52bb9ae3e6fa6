// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/registry.h"

#include "common/run/run.h"

#define TOOL(area, name) extern const struct tool name##_tool;
#include "tool_list.inc"
#undef TOOL

const struct listed_tool tools[] = {
#define TOOL(area, name) { &name##_tool, #area },
#include "tool_list.inc"
#undef TOOL
	{},
};

const struct command *const commands[] = {
	&report_command, &doctor_command, &list_command, &help_command, NULL,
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
	for (const struct listed_tool *listed = tools; listed->tool; listed++)
		if (goes_by(listed->tool, name))
			return listed->tool;
	return NULL;
}

static int refuse_unknown(const char *name)
{
	int err = fail(EUSAGE, "there is no tool or command '%s'", name);

	for (const struct listed_tool *listed = tools; *name && listed->tool; listed++)
		if (strstr(listed->tool->name, name) || strstr(name, listed->tool->name))
			return with_fix(err, "did you mean %s? bpflight list shows them all",
					listed->tool->name);
	return with_fix(err, "bpflight list shows them all");
}

int dispatch(int argc, char *const *argv)
{
	const struct tool *tool = tool_named(argv[0]);

	if (tool)
		return run_tool(tool, argc, argv);
	for (const struct command *const *command = commands; *command; command++) {
		if (streq((*command)->name, argv[0])) {
			int result = (*command)->main(argc, argv);

			return result < 0 ? error_report(result) : result;
		}
	}
	return error_report(refuse_unknown(argv[0]));
}

int command_parse(const struct command *command, const struct opt *opts, void *state,
		  string_vec *operands, int argc, char *const *argv)
{
	struct command_line line = {
		.name = command->name,
		.groups = &(struct opt_group){ opts ? "Options" : NULL, opts, state },
		.nr_groups = 1,
		.operands = operands,
	};

	return run_parse_or_help(&line, &command->help, argc, argv);
}
