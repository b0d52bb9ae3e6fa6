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

static void write_paragraph(struct buf *out, const char *text)
{
	buf_fill(out, ' ', INCIDENT_INDENT);
	write_wrapped(out, text, INCIDENT_INDENT);
}

static void write_title(struct buf *out, const char *mark, const struct finding *finding)
{
	char *title = str_format("%s: %s", finding->kind, finding->title);

	buf_printf(out, "  %-*s", INCIDENT_INDENT - 2, mark);
	write_wrapped(out, title, INCIDENT_INDENT);
	free(title);
}

static void write_finding(struct buf *out, const struct finding *finding)
{
	static const char *const marks[] = { "info", "WARNING", "CRITICAL" };
	struct buf victims = {};

	if (finding->cause) {
		write_title(out, "  symptom", finding);
		return;
	}
	write_title(out, marks[finding->severity], finding);
	write_paragraph(out, finding->detail);
	finding_write_victims(&victims, finding);
	if (victims.len)
		write_paragraph(out, buf_str(&victims));
	vec_for_each(command, &finding->next)
		write_command(out, *command);
	buf_free(&victims);
}

/* Escapes it, and marks where it is cut. Returns how many characters that made. */
static size_t write_truncated(struct buf *out, const char *raw, size_t width)
{
	size_t start = out->len;

	escape_text(out, raw, strlen(raw));
	if (buf_str(out)[start + utf8_prefix(buf_str(out) + start, width)]) {
		out->len = start + utf8_prefix(out->data + start, width - 1);
		buf_putc(out, '>');
	}
	return utf8_length(out->data + start, out->len - start);
}

static void write_value(struct buf *out, const struct table_column *column, struct value value)
{
	size_t width = (size_t)abs(column->width);

	for (const char *word = column->words; value.text && *word; word++) {
		if (*word == '!')
			buf_puts(out, value.alarming ? " (!)" : "");
		else if (*word != '#')
			buf_putc(out, *word);
		else if (column->width < 0)
			buf_fill(out, ' ', width - write_truncated(out, value.text, width));
		else
			buf_printf(out, "%*s", column->width, value.text);
	}
}

static void write_line(struct buf *out, const char *label, const char *text, bool truncated)
{
	size_t indent = label ? INCIDENT_INDENT : 2;

	buf_printf(out, "  %-*s", (int)indent - 2, label ?: "");
	if (truncated) {
		write_truncated(out, text, INCIDENT_WIDTH - indent);
		buf_putc(out, '\n');
	} else {
		write_wrapped(out, text, indent);
	}
}

static void write_headings(struct buf *out, const struct table *table)
{
	struct buf text = {};

	for (const struct table_column *column = table->columns; column->words; column++)
		write_value(&text, column, (struct value){ column->heading });
	if (text.len)
		write_line(out, NULL, buf_str(&text), false);
	buf_free(&text);
}

static void write_row(struct buf *out, const struct line *line)
{
	struct buf text = {};

	for (size_t i = 0; i < line->values.len; i++)
		write_value(&text, &line->table->columns[i], line->values.at[i]);
	write_line(out, line->label, buf_str(&text), line->table->truncated);
	buf_free(&text);
}

static void write_section(struct buf *out, const struct incident *incident, enum section section)
{
	const struct table *table = NULL;

	vec_for_each(each, &incident->lines) {
		const struct line *line = *each;

		if (line->section != section || line->page_only)
			continue;
		if (line->table && line->table != table)
			write_headings(out, table = line->table);
		if (line->table)
			write_row(out, line);
		else if (line->text)
			write_line(out, line->label, line->text, false);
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
		vec_for_each(command, &incident->next)
			write_command(out, *command);
	}
	for (int section = 0; section < SECTIONS; section++) {
		if (!incident_has_section(incident, section))
			continue;
		buf_printf(out, "\n%s\n", incident_section_titles[section]);
		write_section(out, incident, section);
	}
}
