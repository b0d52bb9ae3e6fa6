// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/record/cell.h"

#include <math.h>
#include <time.h>

#include "common/base/error.h"
#include "common/base/escape.h"

const struct percentile cell_percentiles[4] = {
	{ "p50", 500 },
	{ "p90", 900 },
	{ "p99", 990 },
	{ "p999", 999 },
};

bool column_is_on(const struct view *view, const struct column *column)
{
	return !column->switch_at ||
	       ((const bool *)view->switches)[column->switch_at - 1] != column->switch_hides;
}

const struct column event_header_columns[] = {
	COLUMN(struct event_header, pid, COL_UINT, "pid", NULL, 0),
	COLUMN(struct event_header, tid, COL_UINT, "tid", NULL, 0),
	COLUMN(struct event_header, comm, COL_CHARS, "comm", NULL, 0),
	{},
};

const struct column *column_named(const struct view *view, const char *key)
{
	for (const struct column *column = event_header_columns;
	     view->kind == RECORD_EVENT && column->key; column++)
		if (streq(column->key, key))
			return column;
	column_for_each(column, view)
		if (column->key && streq(column->key, key))
			return column;
	return NULL;
}

static struct cell text_cell(const char *text, size_t limit)
{
	if (!text)
		return (struct cell){ CELL_NULL };
	return (struct cell){ CELL_TEXT,
			      .text = { text, limit ? strnlen(text, limit) : strlen(text) } };
}

struct cell cell_read(const struct view *view, const struct column *column,
		      const struct record *record)
{
	static const struct container_labels nowhere;
	const void *row = column->of_labels ? record->labels ?: &nowhere : record->row;
	const void *field = (const char *)row + column->offset;
	bool narrow = column->size == sizeof(u32);
	u64 number;

	if (column->null_when_off && !column_is_on(view, column))
		return (struct cell){ CELL_NULL };
	if (record->other && column->role == COLUMN_KEY && column->type != COL_CELL)
		return text_cell(column->type == COL_CHARS || column->type == COL_STRING ? "[other]"
											 : NULL,
				 0);
	switch (column->type) {
	case COL_INT:
		return (struct cell){ CELL_INT, .sint = narrow ? *(s32 *)field : *(s64 *)field };
	case COL_BOOL:
		return (struct cell){ CELL_BOOL, .uint = *(bool *)field };
	case COL_CHARS:
		return text_cell(field, column->size);
	case COL_STRING:
		return text_cell(*(const char **)field, 0);
	case COL_WORDS:
		return (struct cell){ CELL_WORDS, .text = *(struct words *)field };
	case COL_ERROR:
		return text_cell(*(s32 *)field ? errno_name(*(s32 *)field) : NULL, 0);
	case COL_REAL:
		return (struct cell){ isnan(*(double *)field) ? CELL_NULL : CELL_REAL,
				      .real = *(double *)field };
	case COL_CELL:
		return *(struct cell *)field;
	case COL_REPORT_CLOCK:
		return (struct cell){ CELL_NULL };
	default:
		number = narrow ? *(u32 *)field : *(u64 *)field;
		if (column->type == COL_HEX)
			return (struct cell){ CELL_HEX, .uint = number };
		return (struct cell){ number == UNKNOWN ? CELL_NULL : CELL_UINT, .uint = number };
	}
}

static int cells_compare(const struct cell *a, const struct cell *b)
{
	int order;

	if (a->type != b->type || a->type == CELL_NULL)
		return COMPARE(a->type, b->type);
	if (a->type == CELL_INT)
		return COMPARE(a->sint, b->sint);
	if (a->type == CELL_REAL)
		return COMPARE(a->real, b->real);
	if (a->type != CELL_TEXT && a->type != CELL_WORDS)
		return COMPARE(a->uint, b->uint);
	order = memcmp(a->text.data, b->text.data, MIN(a->text.size, b->text.size));
	return order ? order : COMPARE(a->text.size, b->text.size);
}

int rows_compare(const struct view *view, const void *left, const void *right)
{
	column_for_each(column, view) {
		struct cell a = cell_read(view, column, &(struct record){ .row = left });
		struct cell b = cell_read(view, column, &(struct record){ .row = right });
		int order = cells_compare(&a, &b);

		if (order)
			return order;
	}
	return 0;
}

static bool has_text(const struct cell *cell)
{
	return cell->type == CELL_TEXT || cell->type == CELL_WORDS;
}

/* Its type, and then its number, or the size of its text, the text and a NUL. */
void cell_pack(struct buf *key, const struct cell *cell)
{
	u64 word = cell->type == CELL_NULL ? 0 : has_text(cell) ? cell->text.size : cell->uint;

	buf_putc(key, (char)cell->type);
	buf_add(key, &word, sizeof(word));
	if (has_text(cell)) {
		buf_add(key, cell->text.data, cell->text.size);
		buf_putc(key, 0);
	}
}

struct cell cell_unpack(const char **key)
{
	struct cell cell = { (u8)(*key)[0] };

	memcpy(&cell.uint, *key + 1, sizeof(cell.uint));
	*key += 1 + sizeof(cell.uint);
	if (has_text(&cell)) {
		cell.text = (struct words){ *key, cell.uint };
		*key += cell.text.size + 1;
	}
	return cell;
}

bool cell_words_next(struct words *rest, struct words *word)
{
	size_t taken;

	if (!rest->size)
		return false;
	*word = (struct words){ rest->data, strnlen(rest->data, rest->size) };
	taken = MIN(word->size + 1, rest->size);
	rest->data += taken;
	rest->size -= taken;
	return true;
}

void cell_write(struct buf *out, const struct cell *cell)
{
	struct words rest, word;

	switch (cell->type) {
	case CELL_NULL:
		break;
	case CELL_UINT:
		buf_u64(out, cell->uint);
		break;
	case CELL_HEX:
		buf_printf(out, "0x%llx", cell->uint);
		break;
	case CELL_INT:
		if (cell->sint < 0)
			buf_putc(out, '-');
		buf_u64(out, cell->sint < 0 ? -cell->uint : cell->uint);
		break;
	case CELL_REAL:
		buf_printf(out, "%.2f", cell->real);
		break;
	case CELL_BOOL:
		buf_puts(out, cell->uint ? "true" : "false");
		break;
	case CELL_TEXT:
		buf_add(out, cell->text.data, cell->text.size);
		break;
	case CELL_WORDS:
		for (rest = cell->text; cell_words_next(&rest, &word);) {
			if (word.data != cell->text.data)
				buf_putc(out, ' ');
			escape_shell(out, word.data, word.size, false);
		}
		break;
	}
}

/* Events come many to a second, and the calendar is slow. */
struct second_cache {
	time_t second;
	char text[32];
};

static const char *format_second(struct second_cache *cache, u64 realtime, bool local)
{
	time_t second = (time_t)(realtime / NS_PER_SEC);
	struct tm parts;

	if (cache->second != second || !cache->text[0]) {
		cache->second = second;
		if (local)
			strftime(cache->text, sizeof(cache->text), "%T",
				 localtime_r(&second, &parts));
		else
			strftime(cache->text, sizeof(cache->text), "%FT%T",
				 gmtime_r(&second, &parts));
	}
	return cache->text;
}

/* The leading 1 pads the digits, and becomes the point. `whole` is a power of ten. */
static void write_fraction(struct buf *out, u64 part, u64 whole)
{
	size_t point = out->len;

	buf_u64(out, whole + part);
	out->data[point] = '.';
}

void cell_write_scaled(struct buf *out, u64 value, u64 per, int decimals)
{
	unsigned __int128 steps;
	u64 whole = 1;

	for (int i = 0; i < decimals; i++)
		whole *= 10;
	steps = ((unsigned __int128)value * whole + per / 2) / per;
	buf_u64(out, steps / whole);
	if (decimals)
		write_fraction(out, steps % whole, whole);
}

void cell_write_time(struct buf *out, u64 realtime)
{
	static struct second_cache cache;

	buf_puts(out, format_second(&cache, realtime, false));
	/* Microseconds, which every parser takes. */
	write_fraction(out, realtime % NS_PER_SEC / NS_PER_US, NS_PER_SEC / NS_PER_US);
	buf_putc(out, 'Z');
}

void cell_write_clock(struct buf *out, u64 realtime)
{
	static struct second_cache cache;

	buf_puts(out, format_second(&cache, realtime, true));
}

void cell_write_amount(struct buf *out, u64 value, enum unit unit)
{
	static const char *const times[] = { "ns", "us", "ms", "s" };
	static const char *const sizes[] = { "B", "KiB", "MiB", "GiB" };
	double scaled = (double)value;
	size_t step = 0;

	if (unit == UNIT_NONE) {
		buf_u64(out, value);
		return;
	}
	if (unit != UNIT_NS && unit != UNIT_BYTES) {
		buf_printf(out, "%llu %s", value, unit_name(unit));
		out->len -= value == 1;
		return;
	}
	for (; scaled >= 999.5 && step + 1 < ARRAY_SIZE(times); step++)
		scaled /= unit == UNIT_NS ? 1000 : 1024;
	buf_printf(out, "%.*f %s",
		   !step || scaled >= 99.95 ? 0
		   : scaled >= 9.995	    ? 1
					    : 2,
		   scaled, unit == UNIT_NS ? times[step] : sizes[step]);
}
