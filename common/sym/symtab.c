// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/symtab.h"

#include <stdint.h>

/* Aliases, and labels inside a function, can stand between an address and its symbol. */
#define LOOK_BACK_MAX 32

void symtab_add(struct symtab *table, u64 start, u64 size, size_t name, bool is_local)
{
	if (table->symbols.len == SYMBOLS_MAX || size > UINT32_MAX ||
	    name >= MIN(table->names.len, INT32_MAX))
		return;
	table->sorted =
		!table->symbols.len || (table->sorted && vec_last(&table->symbols)->start <= start);
	vec_push(&table->symbols, (struct symbol){ start, size, name, is_local });
}

size_t symtab_add_name(struct symtab *table, const char *name, size_t size)
{
	size_t offset = table->names.len;

	buf_add(&table->names, name, MIN(size, SYMBOL_NAME_MAX));
	buf_putc(&table->names, 0);
	return offset;
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct symbol *)left)->start, ((const struct symbol *)right)->start);
}

const struct symbol *symtab_before(struct symtab *table, u64 address)
{
	size_t low = 0, high = table->symbols.len;

	if (!table->sorted)
		vec_sort(&table->symbols, compare_starts);
	table->sorted = true;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table->symbols.at[low - 1] : NULL;
}

static size_t underscores(const char *name)
{
	return name[0] != '_' ? 0 : name[1] != '_' ? 1 : 2;
}

/* Of aliases, the one that a programmer would have called: read, not __GI___libc_read. */
static bool is_better_alias(const struct symtab *table, const struct symbol *a,
			    const struct symbol *b)
{
	const char *name_a = symbol_name(table, a), *name_b = symbol_name(table, b);

	if (a->is_local != b->is_local)
		return b->is_local;
	if (underscores(name_a) != underscores(name_b))
		return underscores(name_a) < underscores(name_b);
	return strnlen(name_a, SYMBOL_NAME_MAX) < strnlen(name_b, SYMBOL_NAME_MAX);
}

const struct symbol *symtab_find(struct symtab *table, u64 address, u64 function)
{
	const struct symbol *last = symtab_before(table, address), *best = NULL;
	size_t count = last ? MIN(last - table->symbols.at + 1, LOOK_BACK_MAX) : 0;

	for (size_t i = 0; i < count && (!best || (last - i)->start == best->start); i++) {
		const struct symbol *symbol = last - i;
		bool covers = symbol->size ? address - symbol->start < symbol->size
					   : symbol->start == function;

		if (covers && (!best || is_better_alias(table, symbol, best)))
			best = symbol;
	}
	return best;
}

void symtab_free(struct symtab *table)
{
	vec_free(&table->symbols);
	buf_free(&table->names);
}
