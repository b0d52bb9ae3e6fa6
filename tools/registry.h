/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Every tool and command. The build takes the tools from the names of their files. */
#pragma once

#include "common/run/tool.h"

struct listed_tool {
	const struct tool *tool;
	const char *area;
};

struct command {
	const char *name;
	struct help help;
	const struct opt *opts;
	/* Returns 0, a negative errno, or 1 for a failure that it has explained. */
	int (*main)(int argc, char *const *argv);
};

/* Both end with NULL. */
extern const struct listed_tool registry_tools[];
extern const struct command *const registry_commands[];

extern const struct command list_command, help_command, doctor_command, report_command,
	completion_command;
/* To the user a command; to the runner a tool that works through others. */
extern const struct tool export_tool;

typedef VEC(struct usage) usage_vec;

/* Of each tool by each of its names, then of each command, in a vector to free. */
usage_vec registry_usages(void);

/* Runs the tool or command that argv[0] names, and returns the exit status. */
int registry_dispatch(int argc, char *const *argv);
const struct tool *tool_named(const char *name);

/* Parses a command's options. Returns 1 if it printed the help instead. */
int command_parse(const struct command *command, void *state, string_vec *operands, int argc,
		  char *const *argv);
/* For `bpflight` alone. Returns the exit status. */
int help_print_guide(void);
