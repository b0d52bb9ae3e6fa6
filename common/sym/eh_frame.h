/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unwind rules from .eh_frame and .debug_frame, and for what toolchains leave out of them. */
#pragma once

#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

/* `address` is where the section is loaded. */
void eh_frame_parse(const void *data, size_t size, u64 address, struct table_builder *builder);
void eh_frame_add(const struct elf *elf, struct table_builder *builder);
void debug_frame_parse(const void *data, size_t size, struct table_builder *builder);
/* `elf` may be a debug file. */
void debug_frame_add(const struct elf *elf, struct table_builder *builder);
/* Whether it is musl or a program of musl's, and stubs_add() will infer the rules that it lacks. */
bool stubs_cover_musl(const struct elf *elf);
/* Call this last. `entry_size` is that of the entry point's code, or 0 if it is unknown. */
void stubs_add(const struct elf *elf, u64 entry_size, struct symtab *symbols,
	       struct table_builder *builder);
