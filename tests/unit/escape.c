// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include <locale.h>
#include <wchar.h>

#include "common/base/escape.h"

#define assert_escapes(function, text, expected)         \
	do {                                             \
		struct buf out_ = {};                    \
		function(&out_, text, sizeof(text) - 1); \
		assert_buf(&out_, expected);             \
	} while (0)

static void quote(struct buf *out, const char *text, size_t size)
{
	escape_shell(out, text, size, false);
}

TEST(text_keeps_utf8_and_escapes_the_rest)
{
	assert_escapes(escape_text, "é日本\xf0\x9f\x98\x80", "é日本\xf0\x9f\x98\x80");
	assert_escapes(escape_text, "a\nb\033[2J\x7f", "a\\nb\\x1b[2J\\x7f");
	/*
	 * A C1 control, a direction mark, an overlong form, a surrogate, and a truncated character.
	 */
	assert_escapes(escape_text, "\xc2\x9b\xe2\x80\x8f\xc0\xaf\xed\xa0\x80\xe6\x97",
		       "\\xc2\\x9b\\xe2\\x80\\x8f\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\x97");
}

TEST(each_format_escapes_its_own_syntax)
{
	assert_escapes(escape_json, "\"\\\n\033\xff", "\"\\\"\\\\\\n\\u001b\\\\xff\"");
	assert_escapes(escape_folded, "a;b c", "a\\x3bb c");
	assert_escapes(escape_xml, "</a>&\"", "&lt;/a&gt;&amp;&quot;");
	assert_escapes(escape_csv, "=1+1", "'=1+1");
	assert_escapes(escape_csv, " @a,\"b\"", "\"' @a,\"\"b\"\"\"");
	assert_escapes(quote, "--a=b/c", "--a=b/c");
	assert_escapes(quote, "it's", "'it'\\''s'");
	assert_escapes(quote, "a\n'\\", "$'a\\n\\'\\\\'");
	assert_escapes(quote, "", "''");
}

TEST(any_bytes_come_out_as_utf8_without_controls)
{
	void (*const escapes[])(struct buf *, const char *, size_t) = {
		escape_text, escape_folded, escape_xml, escape_csv, escape_json, quote,
	};
	wchar_t wide[1024];

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < 30000; i++) {
		struct buf text = {}, out = {};
		size_t length;

		random_text(&text, 40);
		escapes[i % ARRAY_SIZE(escapes)](&out, text.data, text.len);
		length = mbstowcs(wide, buf_str(&out), ARRAY_SIZE(wide));
		assert_int_equal(length, utf8_length(out.data, out.len));
		while (length--)
			assert_true(wide[length] >= 0x20 &&
				    (wide[length] < 0x7f || wide[length] > 0x9f));
		buf_free(&text);
		buf_free(&out);
	}
	setlocale(LC_CTYPE, "C");
}
