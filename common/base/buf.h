/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A growable byte string. A zeroed one is empty. */
#pragma once

#include "common/base/base.h"

struct buf {
	char *data;
	size_t len, cap;
};

/* Makes room for `size` more bytes and a NUL, and returns where they go. */
char *buf_reserve(struct buf *buf, size_t size);
void buf_add(struct buf *buf, const void *data, size_t size);
void buf_putc(struct buf *buf, char byte);
void buf_puts(struct buf *buf, const char *text);
void buf_fill(struct buf *buf, char byte, size_t count);
void buf_u64(struct buf *buf, u64 value);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
/* Adds an item to a list, after the separator unless the buffer is empty. */
void buf_join(struct buf *buf, const char *separator, const char *item);
/* The contents as a string, valid until the next change. */
char *buf_str(struct buf *buf);
void buf_free(struct buf *buf);
