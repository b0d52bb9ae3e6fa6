/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Go's own table of functions, frame sizes, lines and inlined calls, which survives stripping.
 * Go 1.18 and later.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/record/frame.h"
#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

struct go_table {
	const char *data;
	size_t size;
	bool is_old;	    /* before Go 1.20 */
	u64 count;	    /* of functions */
	u64 text, funcdata; /* the addresses that code and inline trees count from, or 0 */
	u64 names, units, files, values, functions; /* offsets of its parts, in this order */
};

/* It borrows the data. */
bool go_table_init(struct go_table *table, const void *data, size_t size);
/* Reads a file's table into `data`, which the caller frees even after a failure. */
bool go_table_read(struct go_table *table, const struct elf *elf, bool with_funcdata,
		   struct buf *data);
/*
 * The frames at an address, from the outermost, which has no name: 0 if it is not Go's code, and
 * -1 if the table is damaged or there are more than `room`. Their strings point into the table.
 */
int go_table_frames(const struct go_table *table, const struct elf *elf, u64 address,
		    struct frame *frames, int room);

/* `names` may be NULL. */
void gopclntab_parse(const struct go_table *table, struct table_builder *builder,
		     struct symtab *names);
bool gopclntab_add(const struct elf *elf, struct table_builder *builder, struct symtab *names);

/* The rest is for the table's own files. */

/* Offsets of the u32 fields in a function's record. */
enum {
	GO_FUNCTION_NAME = 4,
	GO_FUNCTION_SIZES = 16,
	GO_FUNCTION_FILES = 20,
	GO_FUNCTION_LINES = 24,
	GO_FUNCTION_PCDATA_COUNT = 28,
	GO_FUNCTION_UNIT = 32,
};

/* A record ends in a byte of flags, a spare one and its count of funcdata. Its arrays follow. */
static inline u64 go_record_size(const struct go_table *table)
{
	return table->is_old ? 40 : 44;
}

/* 0 past the end. */
static inline u64 go_number(const struct go_table *table, u64 offset, size_t size)
{
	struct cursor cursor = cursor_over(table->data, table->size, offset);

	return cursor_uint(&cursor, size);
}

/* A list of values holds pairs: a zigzag change of the value, and how much code it holds for. */
struct go_values {
	struct cursor list;
	u64 start, end; /* of the code that has this value */
	u32 value;
};

struct go_values go_values_at(const struct go_table *table, u64 offset, u64 function);
bool go_values_next(struct go_values *values);
