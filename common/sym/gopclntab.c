// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/gopclntab.h"

#include "common/base/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

struct table {
	const char *data;
	size_t size;
	u64 text, names, names_size, values, functions;
	size_t flag_offset; /* in a function's record */
	u64 steps_left;	    /* functions could all share one long list of values */
};

static struct cursor table_at(const struct table *table, u64 offset)
{
	return cursor_over(table->data, table->size, offset);
}

/* The list holds pairs: a zigzag change of the frame's size, and how much code it holds for. */
static void add_frame_sizes(struct table *table, u64 offset, u64 address,
			    struct table_builder *builder)
{
	struct cursor values = table_at(table, table->values + offset);
	u32 size = ~0U;

	for (bool first = true; table->steps_left; first = false, table->steps_left--) {
		u32 change = cursor_uleb(&values);
		struct unwind_rule rule;

		if ((!change && !first) || values.failed)
			return;
		size += change & 1 ? ~(change >> 1) : change >> 1;
		rule = size >> 30 ? (struct unwind_rule){ .kind = RULE_UNSUPPORTED }
				  : rule_for_go_frame((s32)size);
		if (!builder_rule(builder, address, &rule))
			return;
		address += cursor_uleb(&values) * INSTRUCTION_ALIGNMENT;
	}
}

/* These leave a goroutine's stack for good, and begin the scheduler's anew. */
static bool starts_new_stack(const char *name, size_t room)
{
	static const char *const names[] = { "runtime.mcall", "runtime.morestack",
					     "runtime.clone" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (room > strlen(names[i]) && streq(name, names[i]))
			return true;
	return false;
}

static void add_function(struct table *table, u64 record, u64 address, u64 size,
			 struct table_builder *builder, struct symtab *names, size_t names_base)
{
	struct cursor name_at = table_at(table, record + 4),
		      sizes_at = table_at(table, record + 16);
	struct cursor flags_at = table_at(table, record + table->flag_offset);
	u64 name = cursor_uint(&name_at, 4), sizes = cursor_uint(&sizes_at, 4),
	    flags = cursor_uint(&flags_at, 1);
	struct unwind_rule rule = { .kind = RULE_OUTERMOST };

	if (flags_at.failed || name >= table->names_size)
		return;
	if (names)
		symtab_add(names, address, size, names_base + name, false);
	if (!sizes || !builder_begin(builder, address, size))
		return;
	if (flags & FLAG_TOP_FRAME ||
	    starts_new_stack(table->data + table->names + name, table->names_size - name)) {
		builder_rule(builder, address, &rule);
	} else if (flags & FLAG_WRITES_SP) {
		rule.kind = RULE_NEW_STACK;
		builder_rule(builder, address, &rule);
	} else {
		add_frame_sizes(table, sizes, address, builder);
	}
}

bool gopclntab_parse(const void *data, size_t size, u64 text, struct table_builder *builder,
		     struct symtab *names)
{
	struct table table = { .data = data, .size = size, .steps_left = UNWIND_ROWS_MAX };
	struct cursor header = table_at(&table, 0), index;
	u64 magic = cursor_uint(&header, 4), layout = cursor_uint(&header, 4), count, names_end;
	size_t names_base = names ? names->names.len : 0;

	/* The layout is the unit of code addresses, and the size of a pointer. */
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    layout != (8 << 24 | INSTRUCTION_ALIGNMENT << 16))
		return false;
	table.flag_offset = magic == MAGIC_1_18 ? 37 : 41;
	count = cursor_uint(&header, 8);
	cursor_take(&header, 8);
	table.text = cursor_uint(&header, 8) ?: text;
	table.names = cursor_uint(&header, 8);
	names_end = cursor_uint(&header, 8);
	cursor_take(&header, 8);
	table.values = cursor_uint(&header, 8);
	table.functions = cursor_uint(&header, 8);
	if (header.failed || table.names > names_end || names_end > size || count > SYMBOLS_MAX)
		return false;
	table.names_size = names_end - table.names;
	if (names) {
		buf_add(&names->names, table.data + table.names, table.names_size);
		buf_putc(&names->names, 0);
	}
	/* Each function's start and record alternate, and the last one's end follows. */
	index = table_at(&table, table.functions);
	for (u64 start = cursor_uint(&index, 4); count--;) {
		u64 record = cursor_uint(&index, 4), end = cursor_uint(&index, 4);

		if (index.failed || end < start)
			break;
		add_function(&table, table.functions + record, table.text + start, end - start,
			     builder, names, names_base);
		start = end;
	}
	return true;
}

bool gopclntab_add(const struct elf *elf, struct table_builder *builder, struct symtab *names)
{
	const Elf64_Shdr *section =
		elf_section(elf, ".gopclntab") ?: elf_section(elf, ".data.rel.ro.gopclntab");
	const Elf64_Shdr *text = elf_section(elf, ".text");
	struct buf data = {};
	bool found = text && elf_read_section(elf, section, &data) &&
		     gopclntab_parse(data.data, data.len, text->sh_addr, builder, names);

	buf_free(&data);
	return found;
}
