/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Separate debug files. The functions that add symbols return whether they found one. */
#pragma once

#include "common/sym/elf_symbols.h"

/*
 * Looks by build id and by .gnu_debuglink, under the process's root (-1 if that is gone) and
 * then our own. A file counts only if its build id, or failing that its CRC, is the right one.
 */
bool debug_file_add(const struct elf *elf, const char *build_id, const char *path, int root,
		    struct symtab *table);

/* The file itself if it has DWARF, or else such a debug file: a descriptor to close, or -1. */
int debug_file_open_dwarf(const struct elf *elf, const char *build_id, const char *path, int root);
/*
 * dwz moves what several files have in common to one that they share. This sets `fd` to that one,
 * or to -1 if `elf` names none. False if it is missing. With `may_fetch`, debuginfod is asked last.
 */
bool debug_file_open_shared(const struct elf *elf, int root, bool may_fetch, int *fd);
/* A .dwo file, where it was built or else beside the file at `path`; -1 for any other kind of file.
 */
int debug_file_open_split(const char *name, const char *path, int root);

/* Loads the client library, or says what is missing. */
int debug_file_open_debuginfod(void);
/* Asks the servers of DEBUGINFOD_URLS, which can take seconds. */
bool debug_file_add_from_debuginfod(const char *build_id, struct symtab *table);
int debug_file_open_dwarf_from_debuginfod(const char *build_id);
