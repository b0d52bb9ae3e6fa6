// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/parse.h"

#define CHUNK_SIZE 65536
#define TEXT_SIZE_MAX (16 << 20)

static ssize_t read_more(int fd, struct buf *out)
{
	ssize_t size;

	do
		size = read(fd, buf_reserve(out, CHUNK_SIZE), CHUNK_SIZE);
	while (size < 0 && errno == EINTR);
	if (size < 0)
		return -errno;
	out->len += size;
	return size;
}

int file_read_all(int fd, struct buf *out, size_t limit)
{
	ssize_t size;

	while ((size = read_more(fd, out)) > 0)
		if (out->len > limit)
			return -(errno = EFBIG);
	return (int)size;
}

bool file_read_at(int fd, void *data, size_t size, u64 offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got <= 0)
			return false;
		done += got;
	}
	return true;
}

char *file_read_text(const char *path_format, ...)
{
	struct buf text = {};
	char path[PATH_MAX], *copy = NULL;
	va_list args;
	int fd;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (!file_read_all(fd, &text, TEXT_SIZE_MAX)) {
		if (text.len && text.data[text.len - 1] == '\n')
			text.len--;
		copy = str_dup(buf_str(&text));
	}
	close(fd);
	buf_free(&text);
	return copy;
}

bool file_read_number(const char *path, u64 *value)
{
	char *text = file_read_text("%s", path);
	bool ok = text && parse_u64(text, value);

	free(text);
	return ok;
}

int file_read_lines(int fd, size_t line_limit, u64 limit,
		    int (*each)(void *context, char *line, size_t size), void *context)
{
	struct buf text = {};
	u64 total = 0;
	ssize_t size = 0;
	int err = 0;

	while (!err && (size = read_more(fd, &text)) > 0) {
		char *line = text.data, *end = text.data + text.len, *newline = end - size;

		while (!err && (newline = memchr(newline, '\n', end - newline))) {
			size_t length = newline - line;

			*newline++ = 0;
			err = length > line_limit ? -E2BIG : each(context, line, length);
			line = newline;
		}
		text.len = end - line;
		memmove(text.data, line, text.len);
		total += size;
		if (!err && (text.len > line_limit || total > limit))
			err = total > limit ? -EFBIG : -E2BIG;
	}
	if (!err && size < 0)
		err = (int)size;
	if (!err && text.len)
		err = each(context, buf_str(&text), text.len);
	buf_free(&text);
	return err;
}

int file_open_in_root(int root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int file_open_regular(int root, const char *path, bool follow_last_symlink)
{
	int flags = O_PATH | O_CLOEXEC | (follow_last_symlink ? 0 : O_NOFOLLOW);
	int handle = root == AT_FDCWD ? open(path, flags) : file_open_in_root(root, path, flags);
	struct stat status;
	char link[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	/* O_NONBLOCK: its owner may hold a lease on it. */
	if (!fstat(handle, &status) && S_ISREG(status.st_mode))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

bool file_path_of(int fd, char *path, size_t size)
{
	char link[32];

	memset(path, 0, size);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, size - 1) > 0;
}

void file_close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
