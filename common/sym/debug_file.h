/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Separate debug files. Each function returns whether it found one and added its symbols. */
#pragma once

#include "common/sym/elf_symbols.h"

/*
 * Looks by build id and by .gnu_debuglink, under the process's root (-1 if that is gone) and
 * then our own. A file counts only if its build id, or failing that its CRC, is the right one.
 */
bool debug_file_add(const struct elf *elf, const char *build_id, const char *path, int root,
		    struct symtab *table);

/* Loads the client library, or says what is missing. */
int debuginfod_open(void);
/* Asks the servers of DEBUGINFOD_URLS, which can take seconds. */
bool debuginfod_add(const char *build_id, struct symtab *table);
