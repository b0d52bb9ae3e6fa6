// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>

#include "common/base/error.h"
#include "common/cli/manual.h"
#include "common/out/stream.h"
#include "tools/registry.h"

struct options {
	bool man;
};

static const struct opt opts[] = {
	OPT_FLAG(0, "man", struct options, man, "write it as a man page"),
	{},
};

static int print_overview(void)
{
	struct buf text = {};

	buf_puts(&text, "bpflight: small BPF tracing tools in one program\n\n"
			"Usage: bpflight TOOL [options] [-- COMMAND ARGS...]\n"
			"       bpflight help TOOL\n"
			"       bpflight --version\n\nTools (these need root):\n");
	for (const struct listed_tool *listed = registry_tools; listed->tool; listed++)
		buf_printf(&text, "  %-14s %s\n", listed->tool->name, listed->tool->summary);
	buf_printf(&text, "\nCommands:\n  %-14s %s\n", export_tool.name, export_tool.summary);
	for (const struct command *const *command = registry_commands; *command; command++)
		buf_printf(&text, "  %-14s %s\n", (*command)->name, (*command)->help.summary);
	return stream_print_all(&text);
}

/* With no name, the program's own. */
static int print_man_page(const char *name)
{
	usage_vec usages = registry_usages();
	struct buf text = {};

	if (!name)
		man_write_overview(&text, usages.at, usages.len);
	vec_for_each(usage, &usages)
		if (name && streq(usage->line.name, name))
			man_write(&text, usage);
	vec_free(&usages);
	return text.len ? stream_print_all(&text)
			: fail(EUSAGE, "there is no tool or command '%s'", name);
}

static int help_main(int argc, char *const *argv)
{
	struct options options = {};
	string_vec names = {};
	int result = command_parse(&help_command, &options, &names, argc, argv);

	if (result)
		result = MIN(result, 0);
	else if (names.len > 1)
		result = fail(EUSAGE, "help takes one name");
	else if (options.man)
		result = print_man_page(names.len ? names.at[0] : NULL);
	else if (names.len)
		result = registry_dispatch(2, (char *const[]){ names.at[0], "--help", NULL });
	else
		result = print_overview();
	strings_free(&names);
	return result;
}

const struct command help_command = {
	.name = "help",
	.help = { .summary = "a tool's options, examples and cost", .operands = "[TOOL]" },
	.opts = opts,
	.main = help_main,
};

/* With no tool named, the command line is still wrong: a script gets the status of one. */
int help_print_guide(void)
{
	int status = error_report(fail(EUSAGE, "name a tool: bpflight TOOL [options]"));

	fputs("\nWhere to start:\n"
	      "  sudo bpflight triage                  what is wrong with this host right now\n"
	      "  sudo bpflight triage --unit NAME      why one service is slow\n"
	      "  sudo bpflight profile -o cpu.html 10  where CPU time goes, as a flame graph\n"
	      "  sudo bpflight offcputime -p PID 10    what a process waits for\n"
	      "  sudo bpflight execsnoop               which programs start\n"
	      "  bpflight report FILE                  read a saved profile, ours or another tool's\n"
	      "  sudo bpflight doctor                  what works on this kernel\n"
	      "\nbpflight help lists every tool, and bpflight help TOOL explains one.\n",
	      stderr);
	return status;
}
