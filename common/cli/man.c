// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/cli/manual.h"

#include <ctype.h>

#include "common/base/version.h"

/* Of the last change to what every page says. */
#define PAGE_DATE "2026-12-25"

static void add_text(struct buf *out, const char *text)
{
	static const char specials[] = "-\\'`^~\"";
	static const char *const escapes[] = { "\\-",	"\\e",	 "\\(aq", "\\(ga",
					       "\\(ha", "\\(ti", "\\(dq" };

	if (*text == '.')
		buf_puts(out, "\\&");
	for (; *text; text++) {
		const char *special = strchr(specials, *text);

		if (special)
			buf_puts(out, escapes[special - specials]);
		else
			buf_putc(out, *text);
	}
}

static void add_line(struct buf *out, const char *start, const char *text)
{
	buf_puts(out, start);
	add_text(out, text);
	buf_putc(out, '\n');
}

static void add_entry(struct buf *out, const char *term, const char *text)
{
	add_line(out, ".TP\n.B ", term);
	add_line(out, "", text);
}

static void add_head(struct buf *out, const char *page, const char *summary)
{
	buf_puts(out, ".TH ");
	for (const char *letter = page; *letter; letter++)
		buf_putc(out, (char)toupper(*letter));
	buf_puts(out, " 1 " PAGE_DATE " \"bpflight " BPFLIGHT_VERSION "\"\n.nh\n.ad l\n.SH NAME\n");
	add_text(out, page);
	add_line(out, " \\- ", summary);
}

static void add_options(struct buf *out, const struct usage *usage)
{
	option_vec options = usage_options(usage);
	const struct opt_group *group = NULL;
	struct buf term = {}, text = {};

	buf_puts(out, options.len ? ".SH OPTIONS\n" : "");
	vec_for_each(option, &options) {
		if (option->group != group && !streq(option->group->title, "Options"))
			add_line(out, ".SS ", option->group->title);
		group = option->group;
		option_describe(option, &term, &text);
		add_entry(out, buf_str(&term) + strspn(buf_str(&term), " "), buf_str(&text));
	}
	buf_free(&term);
	buf_free(&text);
	vec_free(&options);
}

void man_write(struct buf *out, const struct usage *usage)
{
	const struct help *help = &usage->help;
	struct buf text = {};

	buf_printf(&text, "bpflight-%s", usage->line.name);
	add_head(out, buf_str(&text), help->summary);
	text.len = 0;
	usage_write_synopsis(&text, usage);
	add_line(out, ".SH SYNOPSIS\n", buf_str(&text));
	add_options(out, usage);
	buf_puts(out, help->examples ? ".SH EXAMPLES\n" : "");
	for (const struct example *each = help->examples; each && each->arguments; each++) {
		text.len = 0;
		usage_write_example(&text, usage, each);
		add_entry(out, buf_str(&text), each->purpose);
	}
	if (help->cost)
		add_line(out, ".SH COST\n", help->cost);
	buf_puts(out, ".SH SEE ALSO\n.BR bpflight (1)\n");
	buf_free(&text);
}

void man_write_overview(struct buf *out, const struct usage *usages, size_t count)
{
	add_head(out, "bpflight", "small BPF tracing tools in one program");
	add_line(out, ".SH SYNOPSIS\n", "bpflight TOOL [options] [-- COMMAND ARGS...]");
	add_line(
		out, ".SH DESCRIPTION\n",
		"Start with triage. Tracing needs root, or CAP_BPF and CAP_PERFMON. A symlink that is named after a tool runs that tool. Each tool and command has a page of its own, such as bpflight-runqlat(1).");
	buf_puts(out, ".SH COMMANDS\n");
	for (size_t i = 0; i < count; i++)
		add_entry(out, usages[i].line.name, usages[i].help.summary);
	buf_puts(out, ".SH EXIT STATUS\n");
	add_entry(out, "0", "traced and reported, also with losses");
	add_entry(out, "1", "could not trace, or the output could not be written");
	add_entry(out, "2", "bad usage");
	add_line(out, ".PP\n", "With a command to trace, it is the command's.");
	add_line(out, ".SH SEE ALSO\n",
		 "The manual, in share/doc/bpflight beside this page's share/man.");
}
