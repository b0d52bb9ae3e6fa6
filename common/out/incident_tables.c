// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* An incident's lines on the page: a card for each table, with the remarks that follow it. */
#include "common/out/incident_page.h"

static bool is_on_page(const struct line *line, enum section section)
{
	return line->section == section && !line->text_only && (line->table || line->text);
}

static void write_value(struct buf *out, struct value value)
{
	if (value.alarming)
		page_write_element(out, "mark title=\"Alarming\"", value.text);
	else
		page_write_text(out, value.text ?: "");
}

static u64 bar_part(const struct line *line, const struct table_column *column)
{
	const struct cell *fact =
		column->bar_key ? fact_named(&line->facts, column->bar_key) : NULL;

	return fact ? fact->uint : 0;
}

static bool has_bars(const struct table *table)
{
	for (const struct table_column *column = table->columns; column->words; column++)
		if (column->bar_key)
			return true;
	return false;
}

static void write_bar(struct buf *out, const struct line *line, u64 span_ns)
{
	const struct table_column *column;
	u64 whole = 0;

	for (column = line->table->columns; column->words; column++)
		whole += bar_part(line, column);
	buf_puts(out, "<td class=\"time\"><div class=\"bar\">");
	for (column = line->table->columns; column->words; column++) {
		u64 part = bar_part(line, column);

		if (!part)
			continue;
		buf_printf(out, "<span class=\"%s\" style=\"width:%.2f%%\" title=\"%s: ",
			   column->bar_key, 100 * (double)part / (double)MAX(whole, span_ns),
			   column->name);
		cell_write_amount(out, part, UNIT_NS);
		buf_puts(out, "\"></span>");
	}
	buf_puts(out, "</div><small>");
	cell_write_amount(out, whole, UNIT_NS);
	buf_puts(out, "</small></td>");
}

static void write_headings(struct buf *out, const struct table *table)
{
	buf_puts(out, "<thead><tr>");
	for (const struct table_column *column = table->columns; column->words; column++) {
		buf_printf(out, "<th%s>", column->is_text ? " class=\"text\"" : "");
		if (column->bar_key)
			buf_printf(out, "<span class=\"swatch %s\"></span>", column->bar_key);
		buf_printf(out, "%s</th>", column->name);
		if (column == table->columns && has_bars(table))
			buf_puts(out, "<th class=\"text time\">Time, all threads</th>");
	}
	buf_puts(out, "</tr></thead>\n");
}

/* On a narrow screen a row is a block, in which each cell shows its column's name. */
static void write_row(struct buf *out, const struct line *line, u64 span_ns)
{
	const struct table_column *columns = line->table->columns;

	buf_puts(out, "<tr>");
	for (size_t i = 0; columns[i].words; i++) {
		buf_printf(out, "<td class=\"%s %s\" data-name=\"%s\">",
			   columns[i].is_text ? "text" : "number", columns[i].bar_key ?: "",
			   columns[i].name);
		if (i < line->values.len)
			write_value(out, line->values.at[i]);
		buf_puts(out, "</td>");
		if (!i && has_bars(line->table))
			write_bar(out, line, span_ns);
	}
	buf_puts(out, "</tr>\n");
}

static void write_pair(struct buf *out, const char *name, struct value value)
{
	if (!value.text)
		return;
	buf_puts(out, "<tr>");
	page_write_element(out, "th scope=\"row\" class=\"text\"", name);
	buf_puts(out, "<td>");
	write_value(out, value);
	buf_puts(out, "</td></tr>\n");
}

static void write_sentence(struct buf *out, const struct line *line)
{
	buf_puts(out, "<tr><td class=\"text\">");
	for (size_t i = 0; i < line->values.len; i++) {
		struct value value = line->values.at[i];

		for (const char *word = line->table->columns[i].words; value.text && *word; word++)
			if (*word == '#')
				write_value(out, value);
			else if (*word != '!')
				buf_putc(out, *word);
	}
	buf_puts(out, "</td></tr>\n");
}

static void write_values(struct buf *out, const struct line *line, u64 span_ns)
{
	switch (line->table->form) {
	case TABLE_ROWS:
		write_row(out, line, span_ns);
		break;
	case TABLE_LIST:
		for (size_t i = 0; i < line->values.len; i++)
			write_pair(out, line->table->columns[i].name, line->values.at[i]);
		break;
	case TABLE_TILES:
		write_pair(out, line->values.at[0].text, line->values.at[1]);
		break;
	case TABLE_SENTENCE:
		write_sentence(out, line);
		break;
	}
}

/* Returns the title of the card that the line starts, or NULL if it goes on with the last. */
static const char *card_title(const struct line *line)
{
	if (line->table)
		return line->table->title;
	return line->label && *line->label ? line->label : NULL;
}

static void end_table(struct buf *out, const struct table *table)
{
	if (table)
		buf_puts(out, "</table>\n");
	if (table && table->subtitle)
		page_write_element(out, "p class=\"aside\"", table->subtitle);
}

void incident_write_tables(struct buf *out, const struct incident *incident, enum section section)
{
	static const char *const forms[] = { "rows", "list", "tiles", "sentence" };
	const struct table *table = NULL;
	bool in_card = false;

	vec_for_each(each, &incident->lines) {
		const struct line *line = *each;
		bool starts = !line->table || line->table != table;

		if (!is_on_page(line, section))
			continue;
		if (starts)
			end_table(out, table);
		if (starts && (card_title(line) || !in_card)) {
			buf_puts(out, in_card ? "</div>\n" : "<div class=\"cards\">\n");
			buf_puts(out, "<div class=\"card\">\n");
			if (card_title(line))
				page_write_element(out, "h3", card_title(line));
			in_card = true;
		}
		table = line->table;
		if (starts && table)
			buf_printf(out, "<table class=\"%s\">\n", forms[table->form]);
		if (starts && table && table->form == TABLE_ROWS && *table->columns->name)
			write_headings(out, table);
		if (table)
			write_values(out, line, incident->span_ns);
		else
			page_write_element(out, "p class=\"muted\"", line->text);
	}
	end_table(out, table);
	buf_puts(out, in_card ? "</div>\n</div>\n" : "");
}

static bool lists_kinds(const char *label)
{
	return streq(label, "healthy") || streq(label, "partial") || streq(label, "unchecked");
}

static void write_kinds(struct buf *out, const struct line *line)
{
	char *kinds = str_dup(line->text);

	buf_printf(out, "<td class=\"text kinds %s\">", line->label);
	for (char *rest = kinds, *kind; (kind = strsep(&rest, " "));)
		page_write_element(out, "span", kind);
	buf_puts(out, "</td>");
	free(kinds);
}

void incident_write_checks(struct buf *out, const struct incident *incident)
{
	size_t start = out->len;

	vec_for_each(each, &incident->lines) {
		const struct line *line = *each;

		if (!is_on_page(line, SECTION_CHECKS) || !line->text)
			continue;
		buf_puts(out, out->len == start ? "<table class=\"checks\">\n<tr>" : "<tr>");
		page_write_element(out, "th scope=\"row\" class=\"text\"", line->label ?: "");
		if (lists_kinds(line->label ?: ""))
			write_kinds(out, line);
		else
			page_write_element(out, "td class=\"text\"", line->text);
		buf_puts(out, "</tr>\n");
	}
	buf_puts(out, out->len == start ? "" : "</table>\n");
}
