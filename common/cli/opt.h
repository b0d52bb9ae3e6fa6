/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Option tables. One table feeds the parser and --help. */
#pragma once

#include <regex.h>

#include "common/base/vec.h"

struct opt {
	char letter;
	bool adds_up; /* its parser keeps what came before; for any other, a repeat is told */
	enum {
		NO_COMMAND,
		COMMAND_IN_VALUE, /* with blanks between its words */
		COMMAND_FOLLOWS,  /* as after "--" */
	} command;
	const char *name;
	const char *value; /* what --help calls its value; NULL for a switch */
	const char *help;
	/* Stores a value in the field. If it cannot, it records what was expected. */
	int (*parse)(const struct opt *opt, const char *text, void *field);
	size_t offset, size;
	u64 min, max;
	const char *unit;
	const char *const *choices;
	const char *alias_of; /* another spelling of this long option */
	const char *instead;  /* refused, with this advice */
};

/* An optional value that can be any number. */
struct opt_number {
	u64 value;
	bool given;
};

struct opt_regex {
	regex_t compiled;
	bool given;
};

/* Keeps memory until the process ends, like the argv that other values point into. */
void *opt_keep(void *memory);

/* True if none was given. */
bool opt_regex_matches(const struct opt_regex *regex, const char *text);
void opt_regex_free(struct opt_regex *regex);

int opt_parse_flag(const struct opt *opt, const char *text, void *field);
int opt_parse_uint(const struct opt *opt, const char *text, void *field);
int opt_parse_number(const struct opt *opt, const char *text, void *field);
int opt_parse_duration(const struct opt *opt, const char *text, void *field);
int opt_parse_threshold(const struct opt *opt, const char *text, void *field);
int opt_parse_size(const struct opt *opt, const char *text, void *field);
int opt_parse_text(const struct opt *opt, const char *text, void *field);
int opt_parse_list(const struct opt *opt, const char *text, void *field);
int opt_parse_ids(const struct opt *opt, const char *text, void *field);
int opt_parse_choice(const struct opt *opt, const char *text, void *field);
int opt_parse_regex(const struct opt *opt, const char *text, void *field);

#define OPT(letter_, name_, value_, parser, type, member, help_, ...)                     \
	{                                                                                 \
		.letter = (letter_), .name = (name_), .value = (value_), .help = (help_), \
		.parse = opt_parse_##parser, .offset = offsetof(type, member),            \
		.size = MEMBER_SIZE(type, member), __VA_ARGS__                            \
	}

/* The field's type: bool, u32 or u64, struct opt_number, u64, u64, const char *, u32_vec. */
#define OPT_FLAG(letter, name, type, member, help) OPT(letter, name, NULL, flag, type, member, help)
#define OPT_UINT(letter, name, value, type, member, low, high, help) \
	OPT(letter, name, value, uint, type, member, help, .min = (low), .max = (high))
#define OPT_NUMBER(letter, name, value, type, member, high, help) \
	OPT(letter, name, value, number, type, member, help, .max = (high))
#define OPT_DURATION(letter, name, type, member, help) \
	OPT(letter, name, "TIME", duration, type, member, help)
/* A time in a u64, as nanoseconds. It may be 0, and a bare number is in `unit`, such as "ms". */
#define OPT_THRESHOLD(letter, name, value, type, member, unit_, help) \
	OPT(letter, name, value, threshold, type, member, help, .unit = (unit_))
#define OPT_SIZE(letter, name, type, member, low, high, help) \
	OPT(letter, name, "SIZE", size, type, member, help, .min = (low), .max = (high))
#define OPT_TEXT(letter, name, value, type, member, help) \
	OPT(letter, name, value, text, type, member, help)
/* Text with commas between its items. A repeat adds those that are new. */
#define OPT_LIST(letter, name, value, type, member, help) \
	OPT(letter, name, value, list, type, member, help, .adds_up = true)
#define OPT_IDS(letter, name, type, member, help) \
	OPT(letter, name, "LIST", ids, type, member, help, .adds_up = true)
/* Stores the index of a word in a NULL-ended list, in an enum or a u32. */
#define OPT_CHOICE(letter, name, value, type, member, words, help) \
	OPT(letter, name, value, choice, type, member, help, .choices = (words))
#define OPT_REGEX(letter, name, type, member, help) \
	OPT(letter, name, "REGEX", regex, type, member, help)

/* BCC's two ways to name the command to trace. */
#define OPT_COMMAND                                                                    \
	{                                                                              \
		.letter = 'c', .name = "command", .value = "COMMAND",                  \
		.help = "run and trace this, split at blanks; the same as -- COMMAND", \
		.command = COMMAND_IN_VALUE                                            \
	}
#define OPT_EXEC                                                                  \
	{                                                                         \
		.name = "exec", .value = "COMMAND...",                            \
		.help = "run and trace all that follows; the same as -- COMMAND", \
		.command = COMMAND_FOLLOWS                                        \
	}

#define OPT_ALIAS(letter_, name_, target)                                  \
	{                                                                  \
		.letter = (letter_), .name = (name_), .alias_of = (target) \
	}
#define OPT_REFUSED(letter_, name_, advice)                               \
	{                                                                 \
		.letter = (letter_), .name = (name_), .instead = (advice) \
	}

/* A table, ended by {}, and the struct that it fills. An earlier group's spelling wins. */
struct opt_group {
	const char *title;
	const struct opt *opts;
	void *base;
};

/* A positional argument stands for a long option. */
struct positional {
	const char *name;
	const char *option;
};

struct command_line {
	const char *name;
	const struct opt_group *groups;
	size_t nr_groups;
	const struct positional *positionals; /* ended by {} */
	string_vec *operands;  /* if set, takes all positionals, and what follows "--" */
	char *const **command; /* if set, takes what follows "--" */
	bool is_child; /* it is part of another's, which has the groups that have no base here */
	bool wants_help;
};

/* Parses argv[1] onwards. It stops at -h or --help. */
int opt_parse(struct command_line *line, int argc, char *const *argv);

/* The option that a letter or a long name selects, with no alias followed; or NULL. */
const struct opt *opt_find(const struct command_line *line, char letter, const char *name,
			   void **base);

static inline bool opt_is_end(const struct opt *opt)
{
	return !opt || (!opt->letter && !opt->name);
}
