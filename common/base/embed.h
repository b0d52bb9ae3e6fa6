/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Builds a file into the program, as name[] up to name_end[], where a NUL follows. */
#pragma once

#include "common/base/base.h"

#define EMBED(name, path)                                                      \
	__asm__(".pushsection .rodata\n.balign 8\n" #name ":\n"                \
		".incbin \"" path "\"\n" #name "_end:\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))),        \
		name##_end[] __attribute__((visibility("hidden")))

/* Unpacks a file that the build compressed, into memory to free. The size is 0 if that fails. */
char *embed_unpack(const char *start, const char *end, u32 *size);
