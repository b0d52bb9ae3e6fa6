// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An incident as text that fits INCIDENT_WIDTH columns. */
#include "common/out/text.h"

#include "common/base/escape.h"
#include "common/out/incident.h"

/* Writes from column `indent` on, where the line already stands, and starts later lines there. */
static void write_wrapped(struct buf *out, const char *raw, size_t indent)
{
	struct buf escaped = {};
	const char *text;
	size_t fits;

	escape_text(&escaped, raw, strlen(raw));
	text = buf_str(&escaped);
	while (text[fits = utf8_prefix(text, INCIDENT_WIDTH - indent)]) {
		const char *space = memrchr(text + 1, ' ', fits);
		size_t length = space ? (size_t)(space - text) : fits;

		buf_printf(out, "%.*s\n%*s", (int)length, text, (int)indent, "");
		text += length + !!space;
	}
	buf_printf(out, "%s\n", text);
	buf_free(&escaped);
}

/* A long one goes on after a backslash, at the margin, so that it can still be pasted. */
static void write_command(struct buf *out, const char *command)
{
	size_t room = INCIDENT_WIDTH - INCIDENT_INDENT - strlen("$ "), fits;

	buf_printf(out, "%*s$ ", INCIDENT_INDENT, "");
	/* Within quotes a backslash would be taken as it stands. */
	while (command[utf8_prefix(command, room)] &&
	       (fits = MIN(utf8_prefix(command, room - 1), strcspn(command, "'$\\")))) {
		escape_text(out, command, fits);
		buf_puts(out, "\\\n");
		command += fits;
		room = INCIDENT_WIDTH;
	}
	escape_text(out, command, strlen(command));
	buf_putc(out, '\n');
}

static void write_finding(struct buf *out, const struct finding *finding)
{
	static const char *const marks[] = { "info", "WARNING", "CRITICAL" };
	char *title = str_format("%s: %s", finding->kind, finding->title);
	char *detail = finding->follows_from ? str_format("%s It may follow from the %s above.",
							  finding->detail, finding->follows_from)
					     : str_dup(finding->detail);

	buf_printf(out, "  %-*s", INCIDENT_INDENT - 2, marks[finding->severity]);
	write_wrapped(out, title, INCIDENT_INDENT);
	buf_fill(out, ' ', INCIDENT_INDENT);
	write_wrapped(out, detail, INCIDENT_INDENT);
	vec_for_each(command, &finding->next)
		write_command(out, *command);
	free(title);
	free(detail);
}

void text_write_section(struct buf *out, const struct incident *incident, enum section section)
{
	vec_for_each(each, &incident->lines) {
		const struct line *line = *each;

		if (line->section != section || !line->text)
			continue;
		buf_printf(out, "  %-*s", line->label ? INCIDENT_INDENT - 2 : 0,
			   line->label ? line->label : "");
		write_wrapped(out, line->text, line->label ? INCIDENT_INDENT : 2);
	}
}

void text_write_incident(struct buf *out, const struct incident *incident)
{
	write_wrapped(out, incident->heading, 0);
	buf_puts(out, "\nFindings\n");
	vec_for_each(finding, &incident->findings)
		write_finding(out, *finding);
	if (!incident->findings.len) {
		buf_puts(out, "  ");
		write_wrapped(out, incident->if_no_findings, 2);
	}
	for (int section = 0; section < SECTIONS; section++) {
		buf_printf(out, "\n%s\n", section_titles[section]);
		text_write_section(out, incident, section);
	}
}
