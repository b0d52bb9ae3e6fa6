/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unwind rules for compiled x86-64 code that has none, such as musl's, from its instructions. */
#pragma once

#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

/* Adds the functions of code at `address` that no rule covers. `symbols` may be empty. */
void inferred_parse(const u8 *code, size_t size, u64 address, struct symtab *symbols,
		    struct table_builder *builder);
/* The same for all such code in a file, up to a limit. */
void inferred_add(const struct elf *elf, struct symtab *symbols, struct table_builder *builder);
