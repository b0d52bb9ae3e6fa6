// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The command line parser. Long names match whole, so that a new option breaks no old command. */
#include "common/cli/opt.h"

#include <stdio.h>

#include "common/base/error.h"

/* A value that a later one would replace. */
struct given {
	const void *field;
	const char *text;
};

struct parser {
	struct command_line *line;
	char *const *next, *const *end;
	const struct positional *positional;
	VEC(struct given) given;
};

const struct opt *opt_find(const struct command_line *line, char letter, const char *name,
			   void **base)
{
	for (size_t i = 0; i < line->nr_groups; i++) {
		for (const struct opt *opt = line->groups[i].opts; !opt_is_end(opt); opt++) {
			if (name ? !opt->name || !streq(opt->name, name) : opt->letter != letter)
				continue;
			if (base)
				*base = line->groups[i].base;
			return opt;
		}
	}
	return NULL;
}

static int see_help(const struct parser *parser, int err)
{
	return with_fix(err, "see bpflight help %s", parser->line->name);
}

static int refuse_unknown(const struct parser *parser, const char *spelling)
{
	const struct command_line *line = parser->line;
	const char *name = after_prefix(spelling, "--");
	int err = fail(EUSAGE, "%s has no option %s", line->name, spelling);

	for (size_t i = 0; name && *name && i < line->nr_groups; i++)
		for (const struct opt *opt = line->groups[i].opts; !opt_is_end(opt); opt++)
			if (opt->name && !opt->instead && after_prefix(opt->name, name))
				return with_fix(err, "did you mean --%s?", opt->name);
	return see_help(parser, err);
}

/* Aliases and positionals fill the same field, so it is the field that is looked for. */
static void tell_repeat(struct parser *parser, const struct opt *opt, const void *field,
			const char *text)
{
	vec_for_each(given, &parser->given) {
		if (given->field != field)
			continue;
		if (!streq(given->text, text))
			say("--%s takes one value, so '%s' replaces '%s'", opt->name, text,
			    given->text);
		given->text = text;
		return;
	}
	vec_push(&parser->given, (struct given){ field, text });
}

static int store(struct parser *parser, const struct opt *opt, void *base, const char *spelling,
		 const char *text)
{
	if (!base)
		return with_fix(fail(EUSAGE, "%s is for the whole run, not for one tool", spelling),
				"put --%s outside the quotes", opt->name);
	if (opt->parse(opt, text, (char *)base + opt->offset))
		return fail(EUSAGE, "%s needs %s, not '%s'", spelling, error_cause(), text);
	if (opt->value && !opt->adds_up)
		tell_repeat(parser, opt, (char *)base + opt->offset, text);
	return 0;
}

static int store_command(struct parser *parser, const struct opt *opt, const char *spelling,
			 const char *text)
{
	VEC(char *) words = {};
	char *rest;

	if (!parser->line->command)
		return with_fix(fail(EUSAGE, "%s is for the whole run, not for one tool", spelling),
				"put the command outside the quotes, after --");
	rest = opt_keep(str_dup(text));
	for (char *word; (word = strsep(&rest, opt->command == COMMAND_IN_VALUE ? " \t\n" : ""));)
		if (*word)
			vec_push(&words, word);
	if (!words.len)
		return fail(EUSAGE, "%s needs a command", spelling);
	while (opt->command == COMMAND_FOLLOWS && parser->next < parser->end)
		vec_push(&words, *parser->next++);
	vec_push(&words, NULL);
	*parser->line->command = opt_keep(words.at);
	tell_repeat(parser, opt, parser->line->command, text);
	return 0;
}

/* Applies "-x" or "--name". It takes *attached, and clears it, if the option has a value. */
static int apply(struct parser *parser, const char *spelling, const char **attached)
{
	const char *name = after_prefix(spelling, "--"), *text = NULL;
	void *base = NULL;
	const struct opt *opt = opt_find(parser->line, spelling[1], name, &base);

	if (opt && opt->alias_of)
		opt = opt_find(parser->line, 0, opt->alias_of, &base);
	if (!opt && !parser->line->is_child &&
	    (streq(spelling, "-h") || streq(spelling, "--help"))) {
		parser->line->wants_help = true;
		return 0;
	}
	if (!opt)
		return refuse_unknown(parser, spelling);
	if (opt->instead)
		return with_fix(
			fail(EUSAGE, "%s does not have BCC's %s", parser->line->name, spelling),
			"%s", opt->instead);
	if (opt->value) {
		if (!*attached && parser->next == parser->end)
			return see_help(parser,
					fail(EUSAGE, "%s needs a value: %s", spelling, opt->value));
		text = *attached ? *attached : *parser->next++;
		*attached = NULL;
	}
	return opt->command ? store_command(parser, opt, spelling, text)
			    : store(parser, opt, base, spelling, text);
}

static int parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '='), *attached = equals ? equals + 1 : NULL;
	char *spelling = str_format("%.*s", (int)strcspn(word, "="), word);
	int err = apply(parser, spelling, &attached);

	if (!err && attached)
		err = fail(EUSAGE, "%s takes no value", spelling);
	free(spelling);
	return err;
}

static int parse_letters(struct parser *parser, const char *letters)
{
	int err = 0;

	while (!err && letters) {
		char spelling[] = { '-', *letters, 0 };

		letters = letters[1] ? letters + 1 : NULL;
		err = apply(parser, spelling, &letters);
	}
	return err;
}

static int parse_positional(struct parser *parser, const char *word)
{
	const struct positional *positional = parser->positional;
	const struct opt *opt;
	void *base = NULL;

	if (parser->line->operands) {
		vec_push(parser->line->operands, str_dup(word));
		return 0;
	}
	if (!positional || !positional->name) {
		int err = fail(EUSAGE, "unexpected argument '%s'", word);

		return parser->line->command ? with_fix(err, "to trace a command, put -- before it")
					     : see_help(parser, err);
	}
	parser->positional++;
	opt = opt_find(parser->line, 0, positional->option, &base);
	return store(parser, opt, base, positional->name, word);
}

static int parse_rest(struct parser *parser)
{
	int err = 0;

	if (parser->line->command) {
		vec_for_each(given, &parser->given)
			if (given->field == parser->line->command)
				return fail(EUSAGE,
					    "there are two commands: '%s', and what follows --",
					    given->text);
		*parser->line->command = parser->next;
		return parser->next == parser->end ? fail(EUSAGE, "a command must follow --") : 0;
	}
	while (!err && parser->next < parser->end)
		err = parse_positional(parser, *parser->next++);
	return err;
}

int opt_parse(struct command_line *line, int argc, char *const *argv)
{
	struct parser parser = { line, argv + 1, argv + argc, line->positionals };
	int err = 0;

	while (!err && !line->wants_help && parser.next < parser.end) {
		const char *word = *parser.next++;

		if (streq(word, "--")) {
			err = parse_rest(&parser);
			break;
		}
		if (after_prefix(word, "--"))
			err = parse_long(&parser, word);
		else if (word[0] == '-' && word[1])
			err = parse_letters(&parser, word + 1);
		else
			err = parse_positional(&parser, word);
	}
	vec_free(&parser.given);
	return err;
}
