// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/perf_map.h"

#include <stdint.h>

#include "common/base/parse.h"
#include "common/sys/file.h"

#define ENTRIES_MAX (2 << 20)
#define LINE_MAX_SIZE (1 << 20)
#define NO_NAME UINT32_MAX

struct entry {
	u64 start, end;
	size_t name;
};

struct reading {
	struct symtab *table;
	VEC(struct entry) entries;
};

/* The span from one edge to the next. `unpainted` leads to the first such span without a name. */
struct span {
	u64 start;
	u32 name, unpainted;
};

typedef VEC(struct span) span_vec;

static bool scan_field(const char **at, u64 *value)
{
	*at += strspn(*at, " \t");
	*at = after_prefix(*at, "0x") ?: *at;
	return scan_hex(at, value) && (**at == ' ' || **at == '\t');
}

static int add_line(void *context, char *line, size_t size)
{
	struct reading *reading = context;
	const char *at = line;
	u64 start, length;

	if (!scan_field(&at, &start) || !scan_field(&at, &length) || !length ||
	    length > UINT32_MAX || start + length < start)
		return 0;
	at += strspn(at, " \t");
	size = strcspn(at, "\r");
	if (size)
		vec_push(&reading->entries,
			 (struct entry){ start, start + length,
					 symtab_add_name(reading->table, at, size) });
	return reading->entries.len > ENTRIES_MAX ? -EFBIG : 0;
}

static int compare_spans(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void cut_into_spans(const struct reading *reading, span_vec *spans)
{
	size_t count = 0;

	vec_for_each(entry, &reading->entries) {
		vec_push(spans, (struct span){ entry->start });
		vec_push(spans, (struct span){ entry->end });
	}
	vec_sort(spans, compare_spans);
	vec_for_each(span, spans) {
		if (!count || spans->at[count - 1].start != span->start) {
			spans->at[count] = (struct span){ span->start, NO_NAME, count };
			count++;
		}
	}
	spans->len = count;
}

static u32 first_unpainted(struct span *spans, u32 index)
{
	while (spans[index].unpainted != index)
		index = spans[index].unpainted = spans[spans[index].unpainted].unpainted;
	return index;
}

/* Newest first, each entry names what is still unnamed, so that no span is visited twice. */
static void paint(const struct entry *entry, span_vec *spans)
{
	const struct span *first = bsearch(&(struct span){ entry->start }, spans->at, spans->len,
					   sizeof(*first), compare_spans);

	for (u32 i = first_unpainted(spans->at, first - spans->at); spans->at[i].start < entry->end;
	     i = first_unpainted(spans->at, i)) {
		spans->at[i].name = entry->name;
		spans->at[i].unpainted = i + 1;
	}
}

bool perf_map_parse(int fd, struct symtab *table)
{
	struct reading reading = { table };
	span_vec spans = {};
	bool whole;

	symtab_free(table);
	/* Of a file that is cut short, an old entry could name code that has since replaced it. */
	whole = !read_lines(fd, LINE_MAX_SIZE, PERF_MAP_SIZE_MAX, add_line, &reading);
	if (whole)
		cut_into_spans(&reading, &spans);
	else
		symtab_free(table);
	for (size_t i = spans.len ? reading.entries.len : 0; i--;)
		paint(&reading.entries.at[i], &spans);
	for (size_t i = 0; i + 1 < spans.len; i++)
		if (spans.at[i].name != NO_NAME)
			symtab_add(table, spans.at[i].start,
				   spans.at[i + 1].start - spans.at[i].start, spans.at[i].name,
				   false);
	vec_free(&spans);
	vec_free(&reading.entries);
	return whole;
}
