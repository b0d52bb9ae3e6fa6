/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A program or library as something to probe: its functions by name, and their ways in and out. */
#pragma once

#include "common/sym/code.h"
#include "common/sym/elf_symbols.h"
#include "common/sym/unwind_table.h"

struct binary {
	char *path; /* as its process sees it */
	struct elf elf;
	decode_fn *decode;
	bool is_go;
	struct symtab functions;
	struct dict resolvers; /* of IFUNCs, by address */
	struct dict slots; /* the address in this file that each of the linker's slots leads to */
	struct unwind_table extents; /* read at its first use */
	bool has_extents;
	u32 demangling_timeouts;
};

/* It takes an open ELF file. Call binary_close() even after a failure. */
int binary_open(struct binary *binary, struct elf elf, const char *path);
/* Adds the names that were stripped from it. `root` is its process's, or -1. */
void binary_add_debug_names(struct binary *binary, int root);
/* Frees its symbols, which are no longer needed once it is probed. */
void binary_forget(struct binary *binary);
void binary_close(struct binary *binary);

/* Whether a symbol names the start of a function. */
bool binary_is_function(struct binary *binary, const struct symbol *symbol);
/* Appends its name for people, without any version. */
void binary_name(struct binary *binary, const struct symbol *symbol, struct buf *out);
bool binary_has_version(const struct binary *binary, const struct symbol *symbol,
			const char *version);
/* The address of any symbol, data too; 0 if there is none. */
u64 binary_find_symbol(const struct binary *binary, const char *name);

/* Appends the code that a call of this address can reach: itself, or an IFUNC's implementations. */
void binary_implementations(struct binary *binary, u64 address, u64_vec *addresses);

/* The next two give offsets in the file, or fail with -ENOEXEC and the reason. */
int binary_entry(struct binary *binary, u64 function, bool is_go, u64 *offset);
/* With those of the functions that it jumps to, as they return in its place. */
int binary_returns(struct binary *binary, u64 function, u64_vec *offsets);
