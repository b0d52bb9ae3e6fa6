// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/page.h"

#include "common/base/escape.h"

void page_write_part(struct buf *out, struct page_part part)
{
	u32 size;
	char *text = embed_unpack(part.start, part.end, &size);

	buf_add(out, text, size);
	free(text);
}

void page_begin(struct buf *out, const char *title, struct page_part style)
{
	buf_puts(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		      "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n");
	page_write_element(out, "title", title);
	buf_puts(out, "<style>\n");
	page_write_part(out, style);
	buf_puts(out, "</style>\n</head>\n<body>\n");
}

void page_end(struct buf *out, struct page_part script)
{
	buf_puts(out, "<script type=\"module\">\n");
	page_write_part(out, script);
	buf_puts(out, "</script>\n</body>\n</html>\n");
}

void page_write_text(struct buf *out, const char *text)
{
	escape_xml(out, text, strlen(text));
}

void page_write_element(struct buf *out, const char *tag, const char *text)
{
	buf_printf(out, "<%s>", tag);
	page_write_text(out, text);
	buf_printf(out, "</%.*s>\n", (int)strcspn(tag, " "), tag);
}

void page_write_quoted(struct buf *out, const struct buf *text)
{
	for (size_t i = 0; i < text->len; i++) {
		char byte = text->data[i];

		if (byte == '&' || byte == '"' || byte == '<')
			buf_puts(out, byte == '&' ? "&amp;" : byte == '"' ? "&quot;" : "&lt;");
		else
			buf_putc(out, byte);
	}
}
