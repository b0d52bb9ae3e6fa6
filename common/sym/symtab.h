/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Names by address, from any source. A zeroed table is empty. */
#pragma once

#include "common/base/buf.h"
#include "common/base/vec.h"

#define SYMBOLS_MAX (8 << 20)
#define SYMBOL_NAME_MAX 4096

struct symbol {
	u64 start;
	u32 size;      /* 0 if unknown */
	u32 name : 31; /* an offset in `names` */
	u32 is_local : 1;
};

struct symtab {
	VEC(struct symbol) symbols;
	struct buf names;
	bool sorted;
};

/* `name` is an offset in the table's names. It is ignored past SYMBOLS_MAX. */
void symtab_add(struct symtab *table, u64 start, u64 size, size_t name, bool is_local);
/* Appends a name, truncated to SYMBOL_NAME_MAX, and returns its offset. */
size_t symtab_add_name(struct symtab *table, const char *name, size_t size);

/* The symbol that covers the address; else one of unknown size right at `function`. Or NULL. */
const struct symbol *symtab_find(struct symtab *table, u64 address, u64 function);
/* The last symbol that starts at or before the address, whatever its size. */
const struct symbol *symtab_before(struct symtab *table, u64 address);
void symtab_free(struct symtab *table);

static inline const char *symbol_name(const struct symtab *table, const struct symbol *symbol)
{
	return table->names.data + symbol->name;
}

static inline size_t symtab_bytes(const struct symtab *table)
{
	return table->names.len + table->symbols.len * sizeof(struct symbol);
}
