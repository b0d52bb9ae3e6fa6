/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading files whole or by line, within limits. These set errno, and record no message. */
#pragma once

#include "common/base/buf.h"

/* Appends to `out`; -EFBIG past `limit` bytes. */
int file_read_all(int fd, struct buf *out, size_t limit);
/* Exactly `size` bytes at `offset`. */
bool file_read_at(int fd, void *data, size_t size, u64 offset);
/* A small /proc or /sys file without its last newline, in memory to free; or NULL. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);
bool file_read_number(const char *path, u64 *value);

/*
 * Calls `each` with every line, without its newline, until it returns non-zero, which is then
 * the result. -E2BIG for a line over `line_limit` bytes, -EFBIG past `limit` bytes in all.
 */
int file_read_lines(int fd, size_t line_limit, u64 limit,
		    int (*each)(void *context, char *line, size_t size), void *context);

/*
 * Opens a regular file of somebody else's for reading, without waking a device or blocking on a
 * FIFO. A `root` other than AT_FDCWD confines the path, as below.
 */
int file_open_regular(int root, const char *path, bool follow_last_symlink);
/* The path that the kernel has for an open file, cut to fit. */
bool file_path_of(int fd, char *path, size_t size);

/* Neither the path nor its symlinks can leave the directory `root`. */
int file_open_in_root(int root, const char *path, int flags);

void file_close_if_open(int *fd);
