/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the HTML pages share. The build joins and gzips each one's style sheets, and its scripts. */
#pragma once

#include "common/base/buf.h"
#include "common/base/embed.h"

struct page_part {
	const char *start, *end;
};

#define PAGE_PART(name, file)      \
	EMBED(name##_bytes, file); \
	static const struct page_part name = { name##_bytes, name##_bytes_end }

void page_write_part(struct buf *out, struct page_part part);
/* Everything up to the body's contents, and everything after them. */
void page_begin(struct buf *out, const char *title, struct page_part style);
void page_end(struct buf *out, struct page_part script);

/* Escaped, for an element or an attribute. */
void page_write_text(struct buf *out, const char *text);
/* `tag` may have attributes. */
void page_write_element(struct buf *out, const char *tag, const char *text);
/* For a whole page or report, whose lines must stay lines. */
void page_write_quoted(struct buf *out, const struct buf *text);
