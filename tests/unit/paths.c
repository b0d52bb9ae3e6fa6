// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/base/path.h"

#define JOINED(names) path_text(&path, names, sizeof(names))

TEST(names_join_from_the_root_with_their_marks)
{
	struct buf path = {};

	assert_string_equal(JOINED("c\0b\0a"), "/a/b/c");
	assert_string_equal(JOINED(""), "/");
	assert_string_equal(JOINED("c\0b\0/truncated"), "[truncated]/b/c");
	assert_string_equal(JOINED("\0/pipefs"), "[pipefs]");
	assert_null(path_text(&path, "", 0));
	buf_free(&path);
}

TEST(typed_paths_are_tidied_and_cannot_climb_past_the_root)
{
	static const char *const cases[][3] = {
		{ "/a/b", "./c//d/", "/a/b/c/d" },
		{ "/a/b", "../../../c", "/c" },
		{ "/", "/etc/..", "/" },
		{ "/a", "...", "/a/..." },
		{ "/a", "", "/a" },
	};
	struct buf path = {}, text = {};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		buf_puts(&path, cases[i][0]);
		path_append(&path, cases[i][1]);
		assert_buf(&path, cases[i][2]);
	}
	for (int i = 0; i < 5000; i++) {
		for (u64 left = random_u64() % 12; left; left--)
			buf_putc(&text, "/./a"[random_u64() % 4]);
		path_append(&path, buf_str(&text));
		assert_int_equal(path.data[0], '/');
		buf_puts(&path, path.len > 1 ? "/" : "");
		assert_false(strstr(buf_str(&path), "//") || strstr(path.data, "/./") ||
			     strstr(path.data, "/../"));
		buf_free(&path);
		buf_free(&text);
	}
}
