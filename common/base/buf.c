// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/vec.h"

char *buf_reserve(struct buf *buf, size_t size)
{
	buf->data = vec_grow(buf->data, &buf->cap, buf->len + size + 1, 1);
	return buf->data + buf->len;
}

void buf_add(struct buf *buf, const void *data, size_t size)
{
	if (size)
		memcpy(buf_reserve(buf, size), data, size);
	buf->len += size;
}

void buf_putc(struct buf *buf, char byte)
{
	*buf_reserve(buf, 1) = byte;
	buf->len++;
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_fill(struct buf *buf, char byte, size_t count)
{
	memset(buf_reserve(buf, count), byte, count);
	buf->len += count;
}

void buf_u64(struct buf *buf, u64 value)
{
	char digits[20];
	size_t first = sizeof(digits);

	do {
		digits[--first] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	buf_add(buf, digits + first, sizeof(digits) - first);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	size_t room = 128;

	for (;;) {
		va_list args;
		int length;

		va_start(args, format);
		length = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length <= room) {
			buf->len += length;
			return;
		}
		room = length;
	}
}

void buf_join(struct buf *buf, const char *separator, const char *item)
{
	if (buf->len)
		buf_puts(buf, separator);
	buf_puts(buf, item);
}

char *buf_str(struct buf *buf)
{
	*buf_reserve(buf, 0) = 0;
	return buf->data;
}

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){};
}
