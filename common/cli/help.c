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

static void add_option(struct buf *out, const struct command_line *line, const struct opt *opt)
{
	const struct opt *target = opt->alias_of ? opt_find(line, 0, opt->alias_of, NULL) : opt;
	bool has_letter = opt->letter && opt_find(line, opt->letter, NULL, NULL) == opt;
	bool has_name = opt->name && opt_find(line, 0, opt->name, NULL) == opt;
	struct buf term = {}, text = {};

	if (opt->instead || !target || (!has_letter && !has_name))
		return;
	if (has_letter)
		buf_printf(&term, "-%c", opt->letter);
	if (has_name)
		buf_printf(&term, "%s--%s", has_letter ? ", " : "    ", opt->name);
	if (target->value)
		buf_printf(&term, " %s", target->value);
	if (opt->alias_of)
		buf_printf(&text, "the same as --%s", opt->alias_of);
	else
		buf_puts(&text, opt->help);
	add_entry(out, buf_str(&term), OPTION_WIDTH, buf_str(&text));
	buf_free(&term);
	buf_free(&text);
}

static void add_examples(struct buf *out, const char *name, const struct example *examples)
{
	buf_puts(out, "\nExamples:\n");
	for (const struct example *example = examples; example->arguments; example++) {
		char *command = str_format("bpflight %s%s%s", name, *example->arguments ? " " : "",
					   example->arguments);

		add_entry(out, command, LINE_WIDTH / 2, example->purpose);
		free(command);
	}
}

void help_write(struct buf *out, const struct command_line *line, const struct help *help)
{
	buf_printf(out, "%s: %s\n\nUsage: bpflight %s [options]", line->name, help->summary,
		   line->name);
	for (const struct positional *each = line->positionals; each && each->name; each++)
		buf_printf(out, " [%s]", each->name);
	if (help->operands)
		buf_printf(out, " %s", help->operands);
	buf_puts(out, line->command && !help->no_command ? " [-- COMMAND ARGS...]\n" : "\n");
	if (help->examples)
		add_examples(out, line->name, help->examples);
	for (size_t i = 0; i < line->nr_groups; i++) {
		const struct opt_group *group = &line->groups[i];

		if (!group->title)
			continue;
		buf_printf(out, "\n%s:\n", group->title);
		for (const struct opt *opt = group->opts; !opt_is_end(opt); opt++)
			add_option(out, line, opt);
	}
	if (help->cost) {
		buf_puts(out, "\nCost: ");
		add_wrapped(out, help->cost, strlen("Cost: "));
	}
}
