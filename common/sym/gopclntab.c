// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Unwind rules and symbols from Go's table. */
#include "common/sym/gopclntab.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

struct parser {
	const struct go_table *table;
	struct table_builder *builder;
	struct symtab *names;
	size_t names_base;
	u64 steps_left; /* functions could all share one long list of values */
};

static void add_frame_sizes(struct parser *parser, u64 offset, u64 address)
{
	struct go_values sizes = go_values_at(parser->table, offset, address);

	for (; parser->steps_left && go_values_next(&sizes); parser->steps_left--) {
		struct unwind_rule rule = { .kind = RULE_UNSUPPORTED };

		if (!(sizes.value >> 30))
			rule = stubs_go_frame_rule((s32)sizes.value);
		if (!unwind_builder_rule(parser->builder, sizes.start, &rule))
			return;
	}
}

/* Functions of the runtime whose flags do not say how to find the caller. */
enum role {
	ROLE_NONE,
	ROLE_NEW_STACK,	     /* it leaves a goroutine's stack for good, for the scheduler's */
	ROLE_SIGNAL_HANDLER, /* a top frame to Go, but the interrupted code is above it */
	ROLE_SIGNAL_TRAMPOLINE,
};

static enum role role_of(const char *name, size_t room)
{
	static const struct {
		const char *name;
		enum role role;
	} known[] = {
		{ "runtime.mcall", ROLE_NEW_STACK },
		{ "runtime.morestack", ROLE_NEW_STACK },
		{ "runtime.clone", ROLE_NEW_STACK },
		{ "runtime.sigtramp", ROLE_SIGNAL_HANDLER },
		{ "runtime.sigreturn", ROLE_SIGNAL_TRAMPOLINE },
		{ "runtime.sigreturn__sigaction", ROLE_SIGNAL_TRAMPOLINE }, /* from 1.21 */
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (room > strlen(known[i].name) && streq(name, known[i].name))
			return known[i].role;
	return ROLE_NONE;
}

/* It starts a byte early, in the last function's padding: a return address is looked up less one.
 */
static void add_signal_trampoline(struct table_builder *builder, u64 address, u64 size)
{
	struct unwind_rule rule = { .kind = RULE_SIGNAL };

	unwind_builder_end(builder, address - 1);
	if (unwind_builder_begin(builder, address - 1, size + 1))
		unwind_builder_rule(builder, address - 1, &rule);
}

static void add_function(struct parser *parser, u64 record, u64 address, u64 size)
{
	const struct go_table *table = parser->table;
	u64 name = go_number(table, record + GO_FUNCTION_NAME, 4);
	u64 sizes = go_number(table, record + GO_FUNCTION_SIZES, 4);
	u64 end = record + go_record_size(table), flags = go_number(table, end - 3, 1);
	u64 names_size = table->units - table->names;
	struct unwind_rule rule = { .kind = RULE_OUTERMOST };
	enum role role;

	if (end > table->size || name >= names_size)
		return;
	if (parser->names)
		symtab_add(parser->names, address, size, parser->names_base + name, false);
	role = role_of(table->data + table->names + name, names_size - name);
	if (role == ROLE_SIGNAL_TRAMPOLINE) {
		add_signal_trampoline(parser->builder, address, size);
		return;
	}
	if (!sizes || !unwind_builder_begin(parser->builder, address, size))
		return;
	if ((flags & FLAG_TOP_FRAME && role != ROLE_SIGNAL_HANDLER) || role == ROLE_NEW_STACK) {
		unwind_builder_rule(parser->builder, address, &rule);
	} else if (flags & FLAG_WRITES_SP) {
		rule.kind = RULE_NEW_STACK;
		unwind_builder_rule(parser->builder, address, &rule);
	} else {
		add_frame_sizes(parser, sizes, address);
	}
}

void gopclntab_parse(const struct go_table *table, struct table_builder *builder,
		     struct symtab *names)
{
	struct parser parser = { table, builder, names, names ? names->names.len : 0,
				 UNWIND_ROWS_MAX };
	struct cursor index = cursor_over(table->data, table->size, table->functions);

	if (names) {
		buf_add(&names->names, table->data + table->names, table->units - table->names);
		buf_putc(&names->names, 0);
	}
	/* Each function's start and record alternate, and the last one's end follows. */
	for (u64 start = cursor_uint(&index, 4), count = table->count; count--;) {
		u64 record = cursor_uint(&index, 4), end = cursor_uint(&index, 4);

		if (index.failed || end < start)
			break;
		add_function(&parser, table->functions + record, table->text + start, end - start);
		start = end;
	}
}

bool gopclntab_add(const struct elf *elf, struct table_builder *builder, struct symtab *names)
{
	struct go_table table;
	struct buf data = {};
	bool found = go_table_read(&table, elf, false, &data);

	if (found)
		gopclntab_parse(&table, builder, names);
	buf_free(&data);
	return found;
}
