// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/escape.h"

#define INVALID 0xffffffff

struct character {
	u32 code; /* INVALID for a byte that starts no character */
	size_t size;
};

static struct character decode(const char *text, size_t left)
{
	static const u32 smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const struct character invalid = { INVALID, 1 };
	const u8 *bytes = (const u8 *)text;
	size_t size;
	u32 code;

	if (bytes[0] < 0x80)
		return (struct character){ bytes[0], 1 };
	size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > left)
		return invalid;
	code = bytes[0] & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return invalid;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return invalid;
	return (struct character){ code, size };
}

/* What can move a cursor, end a line, reorder the text around it, or break an XML parser. */
static bool is_unsafe(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == INVALID || code == 0x61c ||
	       code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static void add_escaped_bytes(struct buf *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '\n')
			buf_puts(out, "\\n");
		else if (bytes[i] == '\t')
			buf_puts(out, "\\t");
		else if (bytes[i] == '\r')
			buf_puts(out, "\\r");
		else
			buf_printf(out, "\\x%02x", (u8)bytes[i]);
	}
}

/* How a format writes the printable ASCII characters that mean something in it. */
typedef const char *const replacements[128];

/* The length of the printable ASCII at the start of a text that needs no replacing. */
static size_t plain_prefix(const char *text, size_t size, replacements replace)
{
	size_t length = 0;

	while (length < size && (u8)text[length] >= 0x20 && (u8)text[length] < 0x7f &&
	       !replace[(u8)text[length]])
		length++;
	return length;
}

static void add_json_escape(struct buf *out, const char *text, struct character character)
{
	if (character.code == INVALID)
		buf_printf(out, "\\\\x%02x", (u8)*text);
	else if (character.code == '\n' || character.code == '\t' || character.code == '\r')
		add_escaped_bytes(out, text, 1);
	else
		buf_printf(out, "\\u%04x", character.code);
}

static void escape(struct buf *out, const char *text, size_t size, replacements replace, bool json)
{
	while (size) {
		struct character character = { .size = plain_prefix(text, size, replace) };

		if (character.size) {
			buf_add(out, text, character.size);
		} else {
			character = decode(text, size);
			if (character.code < 128 && replace[character.code])
				buf_puts(out, replace[character.code]);
			else if (!is_unsafe(character.code))
				buf_add(out, text, character.size);
			else if (json)
				add_json_escape(out, text, character);
			else
				add_escaped_bytes(out, text, character.size);
		}
		text += character.size;
		size -= character.size;
	}
}

void escape_text(struct buf *out, const char *text, size_t size)
{
	static replacements none;

	escape(out, text, size, none, false);
}

void escape_folded(struct buf *out, const char *text, size_t size)
{
	static replacements separator = { [';'] = "\\x3b" };

	escape(out, text, size, separator, false);
}

void escape_xml(struct buf *out, const char *text, size_t size)
{
	static replacements entities = {
		['<'] = "&lt;", ['>'] = "&gt;", ['&'] = "&amp;", ['"'] = "&quot;", ['\''] = "&#39;",
	};

	escape(out, text, size, entities, false);
}

void escape_json(struct buf *out, const char *text, size_t size)
{
	static replacements quotes = { ['"'] = "\\\"", ['\\'] = "\\\\" };

	buf_putc(out, '"');
	escape(out, text, size, quotes, true);
	buf_putc(out, '"');
}

static bool has_any(const char *text, size_t size, const char *bytes)
{
	for (; size && *bytes; bytes++)
		if (memchr(text, *bytes, size))
			return true;
	return false;
}

void escape_csv(struct buf *out, const char *text, size_t size)
{
	static replacements quotes = { ['"'] = "\"\"" };
	/* Some locales' spreadsheets split on semicolons. */
	bool quoted = has_any(text, size, "\",;");
	size_t first = 0;

	while (first < size && text[first] == ' ')
		first++;
	if (quoted)
		buf_putc(out, '"');
	if (first < size && has_any(text + first, 1, "=+-@"))
		buf_putc(out, '\'');
	escape(out, text, size, quotes, false);
	if (quoted)
		buf_putc(out, '"');
}

static bool has_unsafe(const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		struct character character = decode(text + at, size - at);

		if (is_unsafe(character.code))
			return true;
		at += character.size;
	}
	return false;
}

void escape_shell(struct buf *out, const char *text, size_t size, bool always_quote)
{
	static replacements in_dollar = { ['\''] = "\\'", ['\\'] = "\\\\" };
	static replacements in_single = { ['\''] = "'\\''" };

	if (has_unsafe(text, size)) {
		buf_puts(out, "$'");
		escape(out, text, size, in_dollar, false);
		buf_putc(out, '\'');
	} else if (always_quote && !has_any(text, size, "\"\\$`!")) {
		buf_putc(out, '"');
		buf_add(out, text, size);
		buf_putc(out, '"');
	} else if (!size || has_any(text, size, " !\"#$&'()*;<>?[\\]^`{|}~")) {
		buf_putc(out, '\'');
		escape(out, text, size, in_single, false);
		buf_putc(out, '\'');
	} else {
		buf_add(out, text, size);
	}
}

size_t utf8_length(const char *text, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size; i++)
		length += (text[i] & 0xc0) != 0x80;
	return length;
}

void utf8_add(struct buf *out, u32 code)
{
	static const u8 lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buf_putc(out, (char)(lead[more] | code >> 6 * more));
	while (more--)
		buf_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

size_t utf8_prefix(const char *text, size_t characters)
{
	size_t at = 0;

	for (; text[at]; at++)
		if ((text[at] & 0xc0) != 0x80 && !characters--)
			break;
	return at;
}
