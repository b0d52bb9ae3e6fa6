/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Recognises a CPython interpreter by its exported symbols, and knows each version's layout. */
#pragma once

#include "bpf/lib/shared/python.h"
#include "common/sym/elf.h"

struct python_binary {
	/* Addresses in the file; 0 where it has no such symbol. */
	u64 runtime, version_symbol, evaluator;
	u32 minor;		     /* 0 if it is no Python, or too old to say */
	struct python_layout layout; /* its minor is 0 unless we can walk this version */
};

/* An elf_symbol_fn over a struct python_binary. */
void python_note_symbol(void *context, const Elf64_Sym *symbol, const char *name);
/* Sets the version and layout, once every symbol has been noted. */
void python_identify(struct python_binary *python, const struct elf *elf);

/* Appends the text as UTF-8; false if it was unreadable. */
bool python_text_decode(struct buf *out, const struct python_text *text, bool keeps_end);
