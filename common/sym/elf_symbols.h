/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Function symbols from an ELF file's own sections. */
#pragma once

#include "common/sym/elf.h"
#include "common/sym/symtab.h"

typedef void elffile_symbol_fn(void *context, const Elf64_Sym *symbol, const char *name);

/*
 * Adds the functions of SHT_SYMTAB or SHT_DYNSYM, and returns whether there were any. `visit`, if
 * set, sees every defined symbol, data too.
 */
bool elffile_add_symbols(const struct elf *elf, u32 section_type, struct symtab *table,
			 elffile_symbol_fn *visit, void *context);
/* Adds those of .gnu_debugdata: a small, xz-compressed ELF file inside this one. */
bool elffile_add_mini_debug_info(const struct elf *elf, struct symtab *table);
