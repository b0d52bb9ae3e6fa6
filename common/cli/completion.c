// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/cli/manual.h"

/* How each shell lists a kind of value, by what --help calls it. */
static const struct value_kind {
	const char *words;
	const char *bash, *zsh, *fish;
} value_kinds[] = {
	{ "FILE", "-f", "_files", "-F" },
	{ "PATH", "-f", "_files", "-F" },
	{ "USER", "-u", "_users", "-a '(__fish_complete_users)'" },
	{ "PID", "pids", "_pids", "-a '(__fish_complete_pids)'" },
};

static const struct value_kind *kind_of(const char *value)
{
	for (size_t i = 0; value && i < ARRAY_SIZE(value_kinds); i++)
		if (after_prefix(value, value_kinds[i].words))
			return &value_kinds[i];
	return NULL;
}

static const struct value_kind *kind_of_value(const struct opt *opt)
{
	return kind_of(streq(opt->name, "pid") ? "PID" : opt->value);
}

static bool takes_tools(const struct usage *usage)
{
	return usage->help.operands && strstr(usage->help.operands, "TOOL");
}

static void add_choices(struct buf *out, const struct opt *opt)
{
	for (const char *const *choice = opt->choices; *choice; choice++)
		buf_printf(out, "%s%s", choice == opt->choices ? "" : " ", *choice);
}

/* For use between single quotes, with a backslash before each of `specials`. */
static void add_quoted(struct buf *out, const char *text, const char *specials, const char *quote)
{
	for (; *text; text++) {
		if (strchr(specials, *text))
			buf_putc(out, '\\');
		if (*text == '\'')
			buf_puts(out, quote);
		else
			buf_putc(out, *text);
	}
}

static void add_bash_case(struct buf *out, const struct usage *usage)
{
	option_vec options = usage_options(usage);

	buf_printf(out, "\t%s)\n\t\toperands=%s\n\t\toptions=(", usage->line.name,
		   takes_tools(usage)		   ? "tools"
		   : kind_of(usage->help.operands) ? "-f"
						   : "");
	vec_for_each(option, &options) {
		const struct opt *target = option->target;
		struct buf value = {};

		if (target->choices) {
			buf_puts(&value, "words ");
			add_choices(&value, target);
		} else if (target->value) {
			buf_puts(&value,
				 kind_of_value(target) ? kind_of_value(target)->bash : "any");
		}
		if (option->letter)
			buf_printf(out, " [-%c]='%s'", option->letter, buf_str(&value));
		if (option->name)
			buf_printf(out, " [--%s]='%s'", option->name, buf_str(&value));
		buf_free(&value);
	}
	buf_puts(out, " [--help]='' ) ;;\n");
	vec_free(&options);
}

void bash_write_completion(struct buf *out, const struct usage *usages, size_t count)
{
	buf_puts(out, "_bpflight() {\n"
		      "\tlocal now=$2 before=$3 operands= kind i tools='");
	for (size_t i = 0; i < count; i++)
		buf_printf(out, "%s ", usages[i].line.name);
	buf_puts(out, "'\n\tlocal -A options=()\n\tcase ${COMP_WORDS[1]} in\n");
	for (size_t i = 0; i < count; i++)
		add_bash_case(out, &usages[i]);
	buf_puts(out, "\tesac\n"
		      "\t[[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}\n"
		      "\tkind=${options[${before:-none}]-}\n"
		      "\t[[ $kind || $now != -* ]] || kind=\"words ${!options[*]}\"\n"
		      "\t((COMP_CWORD > 1)) || kind=\"words $tools --help --version\"\n"
		      "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
		      "\t\t[[ ${COMP_WORDS[i]} = -- ]] || continue\n"
		      "\t\tif ((i + 1 == COMP_CWORD)); then kind=-c; else kind=-f; fi\n"
		      "\t\tbreak\n"
		      "\tdone\n"
		      "\tmapfile -t COMPREPLY < <(case ${kind:=$operands} in\n"
		      "\t\twords*) compgen -W \"${kind#words}\" -- \"$now\" ;;\n"
		      "\t\ttools) compgen -W \"$tools\" -- \"$now\" ;;\n"
		      "\t\tpids) cd /proc && compgen -W \"$(echo [0-9]*)\" -- \"$now\" ;;\n"
		      "\t\t-?) compgen \"$kind\" -- \"$now\" ;;\n"
		      "\tesac)\n"
		      "\t[[ $kind != -[cf] ]] || compopt -o filenames 2>/dev/null\n"
		      "\treturn 0\n"
		      "}\n"
		      "complete -F _bpflight bpflight\n");
}

static void add_zsh_spelling(struct buf *out, const char *spelling, const struct opt *target)
{
	buf_printf(out, " \\\n\t\t'%s%s[", spelling,
		   !target->value	? ""
		   : spelling[1] == '-' ? "="
					: "+");
	add_quoted(out, target->help, "[]\\:", "'\\''");
	buf_putc(out, ']');
	if (target->value) {
		buf_putc(out, ':');
		add_quoted(out, target->value, ":\\", "'\\''");
		buf_putc(out, ':');
	}
	if (target->choices) {
		buf_putc(out, '(');
		add_choices(out, target);
		buf_putc(out, ')');
	} else if (target->value) {
		buf_puts(out, kind_of_value(target) ? kind_of_value(target)->zsh : " ");
	}
	buf_putc(out, '\'');
}

static void add_zsh_case(struct buf *out, const struct usage *usage)
{
	option_vec options = usage_options(usage);

	buf_printf(out, "%s)\n\t_arguments -s '--help[options, examples and cost]'",
		   usage->line.name);
	vec_for_each(option, &options) {
		char *name = str_format("--%s", option->name ? option->name : "");

		if (option->letter)
			add_zsh_spelling(out, (char[]){ '-', option->letter, 0 }, option->target);
		if (option->name)
			add_zsh_spelling(out, name, option->target);
		free(name);
	}
	if (takes_tools(usage))
		buf_puts(out, " '*:tool:{_describe tool tools}'");
	else if (kind_of(usage->help.operands))
		buf_puts(out, " '*:file:_files'");
	buf_puts(out, " ;;\n");
	vec_free(&options);
}

void zsh_write_completion(struct buf *out, const struct usage *usages, size_t count)
{
	buf_puts(out, "#compdef bpflight\nlocal dashes=${words[(i)--]}\nlocal -a tools=(\n");
	for (size_t i = 0; i < count; i++) {
		buf_printf(out, "\t'%s:", usages[i].line.name);
		add_quoted(out, usages[i].help.summary, "\\", "'\\''");
		buf_puts(out, "'\n");
	}
	buf_puts(out, ")\n"
		      "if ((CURRENT == 2)); then _describe tool tools; return; fi\n"
		      "if ((dashes < CURRENT)); then\n"
		      "\tshift $dashes words; ((CURRENT -= dashes)); _normal; return\n"
		      "fi\n"
		      "shift words; ((CURRENT--))\n"
		      "case $words[1] in\n");
	for (size_t i = 0; i < count; i++)
		add_zsh_case(out, &usages[i]);
	buf_puts(out, "esac\n");
}

static void add_fish_description(struct buf *out, const char *text)
{
	buf_puts(out, " -d '");
	add_quoted(out, text, "\\'", "'");
	buf_puts(out, "'\n");
}

static void add_fish_tool(struct buf *out, const struct usage *usage)
{
	char *start = str_format("complete -c bpflight -n '__bpflight_in %s'", usage->line.name);
	option_vec options = usage_options(usage);

	buf_printf(out, "complete -c bpflight -n __bpflight_wants_tool -a %s", usage->line.name);
	add_fish_description(out, usage->help.summary);
	if (kind_of(usage->help.operands))
		buf_printf(out, "%s -F\n", start);
	vec_for_each(option, &options) {
		const struct opt *target = option->target;

		buf_puts(out, start);
		if (option->letter)
			buf_printf(out, " -s %c", option->letter);
		if (option->name)
			buf_printf(out, " -l %s", option->name);
		if (target->choices) {
			buf_puts(out, " -x -a '");
			add_choices(out, target);
			buf_putc(out, '\'');
		} else if (target->value) {
			buf_printf(out, " -r %s",
				   kind_of_value(target) ? kind_of_value(target)->fish : "-f");
		}
		add_fish_description(out, target->help);
	}
	vec_free(&options);
	free(start);
}

void fish_write_completion(struct buf *out, const struct usage *usages, size_t count)
{
	buf_puts(out, "function __bpflight_in\n"
		      "\tset -l words (commandline -opc)\n"
		      "\tcontains -- \"$words[2]\" $argv; and not contains -- -- $words\n"
		      "end\n"
		      "function __bpflight_wants_tool\n"
		      "\t__bpflight_in ''");
	for (size_t i = 0; i < count; i++)
		if (takes_tools(&usages[i]))
			buf_printf(out, " %s", usages[i].line.name);
	buf_puts(
		out,
		"\nend\n"
		"function __bpflight_command\n"
		"\tset -l words (commandline -opc)\n"
		"\tset -l dashes (contains -i -- -- $words)\n"
		"\tand __fish_complete_subcommand --commandline $words[(math $dashes + 1)..] (commandline -ct)\n"
		"end\n"
		"complete -c bpflight -f -a '(__bpflight_command)'\n");
	for (size_t i = 0; i < count; i++)
		add_fish_tool(out, &usages[i]);
}
