// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/cli/help.h"

#define LINE_WIDTH 100
#define OPTION_WIDTH 32

/* Adds text at `column`, and wraps it to start there on later lines. */
static void add_wrapped(struct buf *out, const char *text, size_t column)
{
	size_t room = LINE_WIDTH - column;

	while (strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1);

		if (!space)
			break;
		buf_printf(out, "%.*s\n%*s", (int)(space - text), text, (int)column, "");
		text = space + 1;
	}
	buf_printf(out, "%s\n", text);
}

static void add_entry(struct buf *out, const char *term, size_t width, const char *text)
{
	if (strlen(term) + 4 > width)
		buf_printf(out, "  %s\n%*s", term, (int)width, "");
	else
		buf_printf(out, "  %-*s", (int)width - 2, term);
	add_wrapped(out, text, width);
}

struct command_line usage_line(const struct usage *usage)
{
	struct command_line line = usage->line;

	line.groups = usage->groups;
	line.nr_groups = USAGE_GROUPS_MAX;
	return line;
}

static struct option_use use_of(const struct command_line *line, const struct opt *opt)
{
	struct option_use use = { .opt = opt };

	use.target = opt->alias_of ? opt_find(line, 0, opt->alias_of, NULL) : opt;
	if (opt->letter && opt_find(line, opt->letter, NULL, NULL) == opt)
		use.letter = opt->letter;
	if (opt->name && opt_find(line, 0, opt->name, NULL) == opt)
		use.name = opt->name;
	return use;
}

option_vec usage_options(const struct usage *usage)
{
	struct command_line line = usage_line(usage);
	option_vec options = {};

	for (size_t i = 0; i < line.nr_groups; i++) {
		const struct opt_group *group = &line.groups[i];

		for (const struct opt *opt = group->opts; group->title && !opt_is_end(opt); opt++) {
			struct option_use use = use_of(&line, opt);

			use.group = group;
			if (use.target && !use.target->instead && (use.letter || use.name))
				vec_push(&options, use);
		}
	}
	return options;
}

void option_describe(const struct option_use *option, struct buf *term, struct buf *text)
{
	term->len = text->len = 0;
	if (option->letter)
		buf_printf(term, "-%c", option->letter);
	if (option->name)
		buf_printf(term, "%s--%s", option->letter ? ", " : "    ", option->name);
	if (option->target->value)
		buf_printf(term, " %s", option->target->value);
	if (option->opt->alias_of)
		buf_printf(text, "the same as --%s", option->opt->alias_of);
	else
		buf_puts(text, option->opt->help);
}

void usage_write_synopsis(struct buf *out, const struct usage *usage)
{
	buf_printf(out, "bpflight %s [options]", usage->line.name);
	for (const struct positional *each = usage->line.positionals; each && each->name; each++)
		buf_printf(out, " [%s]", each->name);
	if (usage->help.operands)
		buf_printf(out, " %s", usage->help.operands);
	if (usage->help.takes_command)
		buf_puts(out, " [-- COMMAND ARGS...]");
}

void usage_write_example(struct buf *out, const struct usage *usage, const struct example *example)
{
	buf_printf(out, "bpflight %s%s%s", usage->line.name, *example->arguments ? " " : "",
		   example->arguments);
}

void help_write(struct buf *out, const struct usage *usage)
{
	const struct help *help = &usage->help;
	option_vec options = usage_options(usage);
	struct buf term = {}, text = {};

	buf_printf(out, "%s: %s\n\nUsage: ", usage->line.name, help->summary);
	usage_write_synopsis(out, usage);
	buf_puts(out, help->examples ? "\n\nExamples:\n" : "\n");
	for (const struct example *each = help->examples; each && each->arguments; each++) {
		term.len = 0;
		usage_write_example(&term, usage, each);
		add_entry(out, buf_str(&term), LINE_WIDTH / 2, each->purpose);
	}
	vec_for_each(option, &options) {
		if (option == options.at || !streq(option[-1].group->title, option->group->title))
			buf_printf(out, "\n%s:\n", option->group->title);
		option_describe(option, &term, &text);
		add_entry(out, buf_str(&term), OPTION_WIDTH, buf_str(&text));
	}
	buf_free(&term);
	buf_free(&text);
	vec_free(&options);
	if (help->cost) {
		buf_puts(out, "\nCost: ");
		add_wrapped(out, help->cost, strlen("Cost: "));
	}
}
