/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Go's own table of functions and frame sizes, which survives stripping. Go 1.18 and later. */
#pragma once

#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

/* `names` may be NULL. `text` is where the code starts, for tables that do not say. */
bool gopclntab_parse(const void *data, size_t size, u64 text, struct table_builder *builder,
		     struct symtab *names);
bool gopclntab_add(const struct elf *elf, struct table_builder *builder, struct symtab *names);
