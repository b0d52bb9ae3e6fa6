// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Go's inlined calls. One of a function's lists gives each address an index into its inline tree.
 * That entry names the inlined function, and an instruction that has the position of its call.
 */
#include "common/sym/gopclntab.h"

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_VALUE (~0U)

struct function {
	const struct go_table *table;
	u64 record, start, end;
};

/* Each function's start and record alternate in the index, and the last one's end follows. */
static bool find_function(struct function *function, u64 address)
{
	const struct go_table *table = function->table;
	u64 low = 0, high = table->count;

	while (low < high) {
		u64 middle = low + (high - low) / 2, entry = table->functions + middle * 8;

		function->start = table->text + go_number(table, entry, 4);
		function->record = table->functions + go_number(table, entry + 4, 4);
		function->end = table->text + go_number(table, entry + 8, 4);
		if (address < function->start)
			high = middle;
		else if (address >= function->end)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

static u32 field_of(const struct function *function, u64 offset)
{
	return go_number(function->table, function->record + offset, 4);
}

static u32 value_at(const struct function *function, u64 field, u64 address)
{
	struct go_values values =
		go_values_at(function->table, field_of(function, field), function->start);

	while (go_values_next(&values))
		if (address < values.end)
			return values.value;
	return NO_VALUE;
}

/* NULL unless a whole string starts at that offset of a part. */
static const char *string_at(const struct go_table *table, u64 part, u64 end, u64 offset)
{
	const char *text;

	if (part > end || end > table->size || offset >= end - part)
		return NULL;
	text = table->data + part + offset;
	return (!offset || !text[-1]) && memchr(text, 0, end - part - offset) ? text : NULL;
}

static struct frame frame_at(const struct function *function, u64 address)
{
	const struct go_table *table = function->table;
	u32 file = value_at(function, GO_FUNCTION_FILES, address);
	u32 line = value_at(function, GO_FUNCTION_LINES, address);
	u64 index = (u64)field_of(function, GO_FUNCTION_UNIT) + file;

	if (file == NO_VALUE || line == NO_VALUE)
		return (struct frame){};
	return (struct frame){ .file = string_at(table, table->files, table->values,
						 go_number(table, table->units + index * 4, 4)),
			       .line = line };
}

static u32 inline_index(const struct function *function, u64 address)
{
	if (field_of(function, GO_FUNCTION_PCDATA_COUNT) <= PCDATA_INLINE_INDEX)
		return NO_VALUE;
	return value_at(function, go_record_size(function->table) + 4 * PCDATA_INLINE_INDEX,
			address);
}

/* Returns the name of an entry of the tree, or NULL, and the address that stands for its call. */
static const char *read_call(const struct function *function, const struct elf *elf, u64 index,
			     u64 *address)
{
	const struct go_table *table = function->table;
	u64 arrays = go_record_size(table), size = table->is_old ? 20 : 16;
	u64 pcdata = field_of(function, GO_FUNCTION_PCDATA_COUNT);
	u64 tree = field_of(function, arrays + 4 * (pcdata + FUNCDATA_INLINE_TREE));
	struct buf bytes = {};
	struct cursor entry;
	const char *name;

	if (!table->funcdata ||
	    go_number(table, function->record + arrays - 1, 1) <= FUNCDATA_INLINE_TREE)
		return NULL;
	elffile_read_address(elf, table->funcdata + tree + index * size, size, &bytes);
	entry = cursor_over(bytes.data, bytes.len, table->is_old ? 12 : 4);
	name = string_at(table, table->names, table->units, cursor_uint(&entry, 4));
	*address = function->start + cursor_uint(&entry, 4);
	buf_free(&bytes);
	return !entry.failed && *address < function->end && name && *name ? name : NULL;
}

int go_table_frames(const struct go_table *table, const struct elf *elf, u64 address,
		    struct frame *frames, int room)
{
	struct function function = { table };

	if (!find_function(&function, address))
		return 0;
	/* They are found from the innermost, and a caller comes before its callee in the tree. */
	for (u32 count = 1, last = NO_VALUE; count <= (u32)room; count++) {
		struct frame *frame = &frames[room - count];
		u32 index = inline_index(&function, address);

		*frame = frame_at(&function, address);
		if (index == NO_VALUE) {
			memmove(frames, frame, count * sizeof(*frame));
			return (int)count;
		}
		frame->name = index < last ? read_call(&function, elf, index, &address) : NULL;
		if (!frame->name)
			break;
		last = index;
	}
	return -1;
}
