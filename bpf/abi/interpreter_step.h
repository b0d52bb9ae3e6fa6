/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the interpreters' steps share. The includer first defines
 * bool read_memory(void *memory, void *to, u32 size, u64 address).
 */
#pragma once

#include "bpf/abi/arch.h"
#include "bpf/abi/interpreter.h"

/* 0 if it cannot be read, which ends any list. */
SHARED u64 interpreter_word(struct interpreter_unwind *unwind, void *memory, u64 address)
{
	unwind->word = 0;
	read_memory(memory, &unwind->word, sizeof(u64), address);
	return unwind->word;
}

SHARED bool interpreter_words(struct interpreter_unwind *unwind, void *memory, u64 address,
			      u32 count)
{
	return read_memory(memory, unwind->words, count * sizeof(u64), address);
}

SHARED void interpreter_begin(struct interpreter_unwind *unwind, u64 thread_pointer, u64 sp)
{
	unwind->thread_pointer = thread_pointer;
	unwind->sp = sp;
	unwind->frame = 0;
	unwind->in_doubt = false;
	unwind->copied[NAME_FUNCTION] = unwind->copied[NAME_CLASS] = unwind->copied[NAME_FILE] =
		~0ULL;
}

SHARED void interpreter_begin_step(struct interpreter_unwind *unwind)
{
	unwind->anchor = unwind->detail = 0;
	unwind->strings[NAME_FUNCTION] = unwind->strings[NAME_CLASS] = unwind->strings[NAME_FILE] =
		0;
}

/* For a step that has met something which is no frame. */
SHARED bool interpreter_give_up(struct interpreter_unwind *unwind)
{
	unwind->in_doubt = true;
	unwind->frame = unwind->anchor = 0;
	return false;
}

/*
 * Copies what NAME_find_text() found for `string`, if it did: the start of a long function's name,
 * and the end of a class's or a file's. The rest of the last word is zeroed, to be hashed.
 */
SHARED void interpreter_copy_text(struct interpreter_unwind *unwind, void *memory, u64 part,
				  struct name_text *text, u64 string, bool found)
{
	u64 whole = unwind->text_size, size = whole < NAME_TEXT_SIZE ? whole : NAME_TEXT_SIZE;

	text->size = text->width = 0;
	text->truncated = string;
	OPAQUE(size);
	text->words[size / sizeof(u64) % (NAME_TEXT_SIZE / sizeof(u64))] = 0;
	if (!found || size > NAME_TEXT_SIZE ||
	    !read_memory(memory, text->words, size,
			 unwind->text + (part == NAME_FUNCTION ? 0 : whole - size))) {
		unwind->in_doubt |= string && part == NAME_FUNCTION;
		return;
	}
	text->size = size;
	text->width = unwind->text_width;
	text->truncated = size < whole;
}

/* In place of a string that should be there: it is not readable. */
#define NO_STRING 8
