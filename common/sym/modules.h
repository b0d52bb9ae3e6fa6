/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The files that traced processes have mapped: opening the right one, and loading it once. */
#pragma once

#include "bpf/abi/stack.h"
#include "common/sym/debug_info.h"
#include "common/sym/module.h"

struct modules {
	struct dict by_identity; /* of struct module */
	struct dict roots;	 /* a held root of each mount namespace */
	struct debug_infos debug_infos;
	size_t bytes;
	const struct runtime_detector *detector; /* for every module, or NULL */
};

/* A mapping of a file, as seen in some task. */
struct mapped_file {
	u32 tid, mount_namespace;
	u64 start, end;
	const char *path;
	struct file_facts facts; /* a size of 0 means that only the inode is known */
};

/* Opens the file that was mapped, and never another at its path. The module may be unopened. */
struct module *modules_open(struct modules *modules, const struct mapped_file *file);
/*
 * A file descriptor to close for the root of a mount namespace, or -1. A copy is held if it can be.
 * `tid` is a task in it, or 0.
 */
int modules_root(struct modules *modules, u32 mount_namespace, u32 tid);
/* Our own copy, which is the same in every 64-bit process. */
struct module *modules_vdso(struct modules *modules);
/* Stands for [uprobes] or its like. */
struct module *modules_special(struct modules *modules, const char *name);
/* Loads the module if it is open, and closes its file unless its DWARF is wanted. */
void modules_load(struct modules *modules, struct module *module);
/* Frees the module's tables and closes its file. Its path and build id stay. */
void modules_unload(struct modules *modules, struct module *module);
/* Frees those whose addresses are not in `used`, but for runtimes', which the last advice needs. */
void modules_keep_only(struct modules *modules, const struct dict *used);
void modules_free(struct modules *modules);
