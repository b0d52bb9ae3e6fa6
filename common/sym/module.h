/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* One mapped file: its unwind table and its names. */
#pragma once

#include "common/sym/python.h"
#include "common/sym/symtab.h"
#include "common/sym/unwind_table.h"

enum module_state {
	MODULE_UNOPENED,  /* it was gone, changed or out of reach */
	MODULE_OPEN,	  /* and not yet needed */
	MODULE_MALFORMED, /* or no ELF file at all */
	MODULE_TOO_LARGE,
	MODULE_LOADED,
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
	u32 demangling_timeouts;
	bool has_all_symbols, asked_debuginfod;
	struct python_binary python;
};

/* `root` is the process's, for debug files, or -1. Nothing refers to the file afterwards. */
void module_load(struct module *module, const struct elf *elf, int root);
void module_free(struct module *module);
size_t module_bytes(const struct module *module);

/* The raw symbol at a file offset, or NULL. */
const char *module_symbol(struct module *module, u64 offset);
/* Appends the function's name, or MODULE+0xSTART; returns whether it had a symbol. */
bool module_name(struct module *module, u64 offset, struct buf *out);
