/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's function names, with those of modules and BPF programs. */
#pragma once

#include "common/sym/symtab.h"

struct kallsyms {
	struct symtab table;
	bool hidden; /* every address was zero */
};

void kallsyms_parse(struct kallsyms *kallsyms, int fd);
/* Replaces the contents from /proc/kallsyms. */
void kallsyms_read(struct kallsyms *kallsyms);
/* The function's name or NULL, and its module: "kernel", "bpf", "ext4". */
const char *kallsyms_find(struct kallsyms *kallsyms, u64 address, const char **module);
/* Whether this process may see the addresses; else the cause and the fix. */
int kallsyms_check(void);
