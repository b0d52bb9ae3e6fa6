// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sym/usdt.h"

#include "common/base/cursor.h"

#define NOTE_TYPE 3
#define TEXT_MAX 1024

static const char *take_text(struct cursor *cursor)
{
	const char *text = (const char *)cursor->at;

	if (!cursor->failed)
		cursor_take(cursor, strnlen(text, MIN(cursor_left(cursor), TEXT_MAX)));
	if (cursor_uint(cursor, 1))
		cursor_fail(cursor);
	return text;
}

/* The note's `base` is where .stapsdt.base lay before any prelinking. */
static bool read_note(const struct elf *elf, struct cursor body, struct usdt *usdt)
{
	const Elf64_Shdr *moved = elffile_section(elf, ".stapsdt.base");
	u64 address = cursor_uint(&body, 8), base = cursor_uint(&body, 8);
	u64 semaphore = cursor_uint(&body, 8), shift = moved && base ? moved->sh_addr - base : 0;

	*usdt = (struct usdt){ .address = address + shift };
	usdt->provider = take_text(&body);
	usdt->name = take_text(&body);
	usdt->operands = take_text(&body);
	return !body.failed && address &&
	       segments_offset(&elf->segments, usdt->address, &usdt->offset) &&
	       (!semaphore || segments_offset(&elf->segments, semaphore + shift, &usdt->semaphore));
}

void usdt_visit(const struct elf *elf, void (*visit)(void *context, const struct usdt *usdt),
		void *context)
{
	const Elf64_Shdr *section = elffile_section(elf, ".note.stapsdt");
	struct buf bytes = {};
	struct cursor notes;

	if (!elf->is_64 || !section || section->sh_size > USDT_NOTES_SIZE_MAX)
		return;
	elffile_read_section(elf, section, &bytes);
	for (notes = cursor_over(bytes.data, bytes.len, 0); !notes.failed && cursor_left(&notes);) {
		u64 name_size = cursor_uint(&notes, 4), size = cursor_uint(&notes, 4);
		u64 type = cursor_uint(&notes, 4);
		struct usdt usdt;

		cursor_take(&notes, (name_size + 3) & ~3ULL);
		if (read_note(elf, cursor_take(&notes, (size + 3) & ~3ULL), &usdt) &&
		    type == NOTE_TYPE)
			visit(context, &usdt);
	}
	buf_free(&bytes);
}
