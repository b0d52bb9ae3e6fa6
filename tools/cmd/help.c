// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/stream.h"
#include "tools/registry.h"

static int print_overview(void)
{
	struct buf text = {};

	buf_puts(&text, "bpflight: small BPF tracing tools in one program\n\n"
			"Usage: bpflight TOOL [options] [-- COMMAND ARGS...]\n"
			"       bpflight help TOOL\n"
			"       bpflight --version\n\nTools (these need root):\n");
	for (const struct listed_tool *listed = tools; listed->tool; listed++)
		buf_printf(&text, "  %-14s %s\n", listed->tool->name, listed->tool->summary);
	buf_puts(&text, "\nCommands:\n");
	for (const struct command *const *command = commands; *command; command++)
		buf_printf(&text, "  %-14s %s\n", (*command)->name, (*command)->help.summary);
	return print_all(&text);
}

static int help_main(int argc, char *const *argv)
{
	string_vec names = {};
	int result = command_parse(&help_command, NULL, NULL, &names, argc, argv);

	if (result)
		result = MIN(result, 0);
	else if (names.len > 1)
		result = fail(EUSAGE, "help takes one name");
	else if (names.len)
		result = dispatch(2, (char *const[]){ names.at[0], "--help", NULL });
	else
		result = print_overview();
	strings_free(&names);
	return result;
}

const struct command help_command = {
	.name = "help",
	.help = { .summary = "a tool's options, examples and cost", .operands = "[TOOL]" },
	.main = help_main,
};
