/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Probes on the functions of a user-space file, in every process that maps it, now or later.
 *
 * The kernel's return probes replace the return address. That kills a process that unwinds or moves
 * its stack there (C++ exceptions, thread cancellation, Go), and since 6.11 they make a system call
 * that a seccomp filter may kill for. So these probe the return instructions themselves. A program
 * knows its own return by the stack pointer, which is then the same as at the entry.
 */
#pragma once

#include "common/sym/elf_symbols.h"
#include "common/trace/probe.h"

/* One object's probes. */
struct uprobes {
	struct probe *probe;
	bool multi; /* the kernel has links for many uprobes, which are far quicker to remove */
	VEC(int) links;
};

struct uprobe_file {
	struct elf elf;
	struct symtab functions;
};

/* Call this before the object is loaded. */
void uprobes_configure(struct uprobes *uprobes, struct probe *probe);
void uprobes_close(struct uprobes *uprobes);

/* The descriptor stays the caller's. Call uprobe_file_close() even after a failure. */
int uprobe_file_open(struct uprobe_file *file, int fd);
void uprobe_file_close(struct uprobe_file *file);

/*
 * Attaches "uprobe" programs to each version of a function, and returns how many there were.
 * `on_return` may be NULL; it does not run where the function leaves by a jump to another.
 * -ENOEXEC, with nothing attached to that version, if its returns cannot be found for certain.
 */
int uprobes_attach(struct uprobes *uprobes, const struct uprobe_file *file, const char *function,
		   const char *on_entry, const char *on_return);
