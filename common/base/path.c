// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/path.h"

void path_join(struct buf *out, const char *names, size_t size)
{
	size_t start = out->len;

	for (size_t end = size; end;) {
		const char *before = memrchr(names, 0, end - 1);
		const char *name = before ? before + 1 : names;
		int length = (int)(names + end - 1 - name);

		if (length && *name == PATH_MARK) {
			buf_printf(out, "[%.*s]", length - 1, name + 1);
		} else if (length || out->len == start) {
			buf_putc(out, '/');
			buf_add(out, name, length);
		}
		end = name - names;
	}
}

const char *path_text(struct buf *out, const char *names, size_t size)
{
	out->len = 0;
	path_join(out, names, size);
	return size ? buf_str(out) : NULL;
}

void path_append(struct buf *path, const char *relative)
{
	while (path->len && path->data[path->len - 1] == '/')
		path->len--;
	while (*relative) {
		size_t length = strcspn(relative, "/");

		if (length == 2 && after_prefix(relative, "..")) {
			const char *slash = path->len ? memrchr(path->data, '/', path->len) : NULL;

			path->len = slash ? (size_t)(slash - path->data) : path->len;
		} else if (length > 1 || (length && *relative != '.')) {
			buf_putc(path, '/');
			buf_add(path, relative, length);
		}
		relative += length + !!relative[length];
	}
	if (!path->len)
		buf_putc(path, '/');
}

struct path_texts typed_path_read(const struct typed_path *path, const char **cursor,
				  struct buf *full)
{
	struct path_texts texts = { path->size ? *cursor : NULL, NULL, path->size > PATH_SIZE };

	if (path_text(full, *cursor + path->size, path->directory_size)) {
		path_append(full, texts.typed ? texts.typed : "");
		texts.full = buf_str(full);
	}
	*cursor += path->size + path->directory_size;
	return texts;
}

const char *path_for_people(const struct path_texts *path, struct buf *marked)
{
	const char *best = path->full ? path->full : path->typed;

	if (!path->truncated)
		return best;
	marked->len = 0;
	buf_printf(marked, "%s ... [truncated]", best);
	return buf_str(marked);
}
