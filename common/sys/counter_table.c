// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/counter_table.h"

#include "common/base/parse.h"

#define SPACE " \t"

static const char *skip_word(const char *text)
{
	text += strcspn(text, SPACE);
	return text + strspn(text, SPACE);
}

/* A negative number is taken as 0. */
static bool read_value(const char *word, u64 *value)
{
	const char *equals = memchr(word, '=', strcspn(word, SPACE));

	*value = 0;
	word = equals ? equals + 1 : word;
	return (*word == '-' && word[1] >= '0' && word[1] <= '9') ||
	       (scan_u64(&word, value) && strchr(SPACE ".", *word));
}

static void add_pairs(struct dict *table, const char *group, const char *names, const char *values)
{
	for (u64 value; *names && read_value(values, &value);
	     names = skip_word(names), values = skip_word(values)) {
		char *name = str_format("%s.%.*s", group, (int)strcspn(names, SPACE), names);
		struct counter_row *row = dict_put(table, name, strlen(name), sizeof(*row));

		vec_push(&row->values, value);
		free(name);
	}
}

static void add_line(struct dict *table, const char *line)
{
	struct counter_row *row;
	size_t length;
	u64 value;

	for (line += strspn(line, SPACE); read_value(line, &value);)
		line = skip_word(line);
	length = strcspn(line, SPACE ":");
	if (!length)
		return;
	row = dict_put(table, line, length, sizeof(*row));
	line += length + (line[length] == ':');
	line += strspn(line, SPACE);
	if (row->rest) {
		if (!row->values.len)
			add_pairs(table, dict_key(row), row->rest, line);
		return;
	}
	for (; read_value(line, &value); line = skip_word(line))
		vec_push(&row->values, value);
	row->rest = str_dup(line);
}

void counter_table_parse(struct dict *table, const char *text)
{
	char *copy = str_dup(text ? text : ""), *rest = copy;

	for (const char *line; (line = strsep(&rest, "\n"));)
		add_line(table, line);
	free(copy);
}

const struct counter_row *counter_row(const struct dict *table, const char *name)
{
	return dict_get(table, name, strlen(name));
}

u64 counter_at(const struct dict *table, const char *name, size_t column)
{
	const struct counter_row *row = counter_row(table, name);

	return row && column < row->values.len ? row->values.at[column] : 0;
}

void counter_table_free(struct dict *table)
{
	struct counter_row *row;

	dict_for_each(row, table) {
		vec_free(&row->values);
		free(row->rest);
	}
	dict_free(table);
}
