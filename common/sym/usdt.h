/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The probes that a program declares for itself, in its .note.stapsdt. */
#pragma once

#include "common/sym/elf.h"

#define USDT_NOTES_SIZE_MAX (16 << 20)

/* The texts last until the visit returns. */
struct usdt {
	const char *provider, *name;
	const char *operands; /* "-4@%edi 8@16(%rsp)" */
	u64 address, offset;
	u64 semaphore; /* its offset in the file, or 0 */
};

void usdt_visit(const struct elf *elf, void (*visit)(void *context, const struct usdt *usdt),
		void *context);
