/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* --help, from the option tables. */
#pragma once

#include "common/base/buf.h"
#include "common/cli/opt.h"

struct example {
	const char *arguments;
	const char *purpose;
};

struct help {
	const char *summary;
	const char *operands; /* for a command that takes files or names */
	const char *cost;
	const struct example *examples; /* ended by {} */
	bool no_command;		/* one is parsed only to be refused */
};

void help_write(struct buf *out, const struct command_line *line, const struct help *help);
