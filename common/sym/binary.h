/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A program or library as something to probe: its functions by name, and their ways in and out. */
#pragma once

#include "common/record/dwarf_facts.h"
#include "common/sym/code.h"
#include "common/sym/elf_symbols.h"
#include "common/sym/unwind_table.h"

struct extent {
	u64 start, size;
};

struct binary {
	char *path; /* as its process sees it */
	struct elf elf;
	decode_fn *decode;
	bool is_go;
	bool has_all_names; /* and not only those that it exports */
	struct symtab functions;
	struct dict resolvers; /* of IFUNCs, by address */
	struct dict unsized; /* the addresses of symbols that have a function's type, and no size */
	struct dict slots;   /* the address in this file that each of the linker's slots leads to */
	struct dict imports; /* for each slot that leads out of it, an offset in `import_names` */
	struct buf import_names;
	VEC(struct extent) stubs; /* the sections of its PLT */
	/* These two are read at their first use. */
	struct unwind_table extents;
	branch_vec references;
	bool has_extents, has_references;
	u32 demangling_timeouts;
	struct dict variable_slots; /* by a variable's address: the slot that tells which copy is
				       used */
	/* Its DWARF is open if there is no reason why it cannot be read. */
	int dwarf_fd, shared_dwarf_fd;
	const char *no_dwarf;
};

/* It takes an open ELF file. Call binary_close() even after a failure. */
int binary_open(struct binary *binary, struct elf elf, const char *path);
/* Adds the names that were stripped from it. `root` is its process's, or -1. */
void binary_add_debug_names(struct binary *binary, int root);
/* Frees its symbols, which are no longer needed once it is probed. */
void binary_forget(struct binary *binary);
void binary_close(struct binary *binary);

/*
 * Whether a symbol names the start of some code. A label of no type or size may be anything, and
 * needs less evidence if the user has named it.
 */
bool binary_is_function(struct binary *binary, const struct symbol *symbol, bool is_named);
bool binary_has_version(const struct binary *binary, const struct symbol *symbol,
			const char *version);
/* The address of any symbol, data too; 0 if there is none. */
u64 binary_find_symbol(const struct binary *binary, const char *name);
/* The symbol of another file that a slot leads to, or NULL. */
const char *binary_import(const struct binary *binary, u64 slot);

/* Appends the code that a call of this address can reach: itself, or an IFUNC's implementations. */
void binary_implementations(struct binary *binary, u64 address, u64_vec *addresses);

/* The function around an address, by its symbol or else its unwind table; its size is 0 if none. */
struct extent binary_extent(struct binary *binary, u64 address);
/* Whether an address is in the PLT. */
bool binary_is_stub(const struct binary *binary, u64 address);
const struct unwind_table *binary_unwind_table(struct binary *binary);
/*
 * As code_scan(). The target of a branch by way of the PLT or GOT is the function itself if that is
 * in this file, and else its slot. A branch by any other slot goes anywhere.
 */
bool binary_scan(struct binary *binary, struct extent extent, struct code_facts *facts);

/* Gives an offset in the file, or fails with -ENOEXEC and the reason. */
int binary_entry(struct binary *binary, u64 function, bool is_go, u64 *offset);

/* The same for any address, which must be the start of an instruction in a function. */
int binary_instruction(struct binary *binary, u64 address, u64 *offset);

/* Finds its DWARF, and reads none of it yet. */
void binary_open_dwarf(struct binary *binary, int root);
void binary_close_dwarf(struct binary *binary);
/* Its context is a binary. One reader runs at a time, so asking about another file ends the last.
 */
dwarf_ask_fn binary_ask_dwarf;
/* Ends that reader, which holds much memory. */
void binary_end_reader(void);

/* How a call leaves a file. */
struct exits {
	u64_vec returns;  /* as offsets in the file */
	u64_vec imports;  /* the slots that it jumps through, to other files */
	bool has_unknown; /* it may jump through a pointer, or to code that is not certain */
};

/*
 * Adds those of a function, and of the ones that it jumps to, as they return in its place. Fails
 * with -ENOEXEC and the reason.
 */
int binary_exits(struct binary *binary, u64 function, struct exits *exits);
void binary_exits_free(struct exits *exits);

/*
 * The branches from all of the file to a function, a slot, or with 0 to anywhere. Where a
 * function's address is taken, its kind is INSTRUCTION_ADDRESS. False if the file is too large to
 * tell.
 */
bool binary_references(struct binary *binary, u64 target, const struct branch **first,
		       const struct branch **end);
/*
 * Appends the calls that reach a function or a slot, also by way of others that jump to it. False
 * if there may be more.
 */
bool binary_callers(struct binary *binary, u64 target, branch_vec *calls);
