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
	bool takes_command;
};

#define USAGE_GROUPS_MAX 16

/* All that there is to say about one command line. `line` gets its groups when it is used. */
struct usage {
	struct command_line line;
	struct opt_group groups[USAGE_GROUPS_MAX];
	struct help help;
};

/* The spellings of an option that no earlier one hides, and the option that they stand for. */
struct option_use {
	char letter;
	const char *name;
	const struct opt *opt, *target;
	const struct opt_group *group;
};

typedef VEC(struct option_use) option_vec;

struct command_line usage_line(const struct usage *usage);
/* Those that --help lists, in a vector to free. */
option_vec usage_options(const struct usage *usage);
/* Sets the buffers to "-p, --pid LIST" and to its meaning. */
void option_describe(const struct option_use *option, struct buf *term, struct buf *text);
void usage_write_synopsis(struct buf *out, const struct usage *usage);
void usage_write_example(struct buf *out, const struct usage *usage, const struct example *example);
void help_write(struct buf *out, const struct usage *usage);
