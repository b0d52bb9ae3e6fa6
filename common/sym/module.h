/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One mapped file: its unwind table and its names. */
#pragma once

#include "common/base/dict.h"
#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

enum module_state {
	MODULE_UNOPENED, /* it was gone, changed or out of reach */
	MODULE_OPEN,	 /* and not yet needed */
	MODULE_MALFORMED,
	MODULE_NOT_ELF, /* so its code counts as generated */
	MODULE_TOO_LARGE,
	MODULE_LOADED,
	MODULE_SPECIAL, /* a mapping that the kernel made, which has only a name */
};

/* How common/runtime knows its files, from the one pass that is made over their symbols. */
struct runtime_detector {
	bool (*wants_symbol)(const char *name);
	/* `symbols` has the u64 address of each that was wanted. NULL, or one block to free. */
	struct runtime_file *(*detect)(const struct elf *elf, const struct dict *symbols);
	/* NULL, or a line to free, on a file that was detected. */
	char *(*advise)(const struct runtime_file *file, const char *file_name);
	/* Whether stacks have passed through it without its frames. */
	bool (*is_unread)(const struct runtime_file *file);
};

struct module {
	char *path; /* as its process sees it */
	enum module_state state;
	int fd;
	u32 mount_namespace;
	u64 size, mtime_ns; /* when it was opened */
	char build_id[BUILD_ID_SIZE];
	segment_vec segments;
	struct unwind_table table;
	struct symtab symbols;
	struct symtab stubs;	       /* of the PLT, each named by what it leads to */
	struct debug_info *debug_info; /* NULL without DWARF; modules_unload() closes it */
	struct dict namesakes;	       /* see namesakes.h; outlives module_free() */
	u32 demangling_timeouts;
	bool is_go, has_all_symbols, asked_debuginfod;
	bool lacked_fds, has_mangled_names;
	const struct runtime_detector *detector; /* or NULL */
	struct runtime_file *runtime; /* NULL for most; owned, and outlives module_free() */
};

/* `root` is the process's, for debug files, or -1. Nothing refers to the file afterwards. */
void module_load(struct module *module, const struct elf *elf, int root);
void module_free(struct module *module);
size_t module_bytes(const struct module *module);

/* The file offset at which the function around another starts, or that one if nothing says. */
u64 module_function(struct module *module, u64 offset);
/* The raw symbol at a file offset, or NULL. */
const char *module_symbol(struct module *module, u64 offset);
/* Appends the function's name, or MODULE+0xSTART; returns whether it had a symbol. */
bool module_name(struct module *module, u64 offset, struct buf *out);
