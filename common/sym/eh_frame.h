/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Unwind rules from .eh_frame, and for the stubs that toolchains leave out of it. */
#pragma once

#include "common/sym/unwind_table.h"

/* `address` is where the section is loaded. */
void eh_frame_parse(const void *data, size_t size, u64 address, struct table_builder *builder);
void eh_frame_add(const struct elf *elf, struct table_builder *builder);
/* Call this last. `entry_size` is that of the entry point's code, or 0 if it is unknown. */
void stubs_add(const struct elf *elf, u64 entry_size, struct table_builder *builder);
