/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads untrusted little-endian data. Past the end, every read gives 0 and sets `failed`. */
#pragma once

#include "common/base/base.h"

struct cursor {
	const u8 *at, *end;
	bool failed;
};

/* The data from `offset` on. */
static inline struct cursor cursor_over(const void *data, size_t size, u64 offset)
{
	const u8 *bytes = data;

	if (!bytes || offset > size)
		return (struct cursor){ .failed = true };
	return (struct cursor){ bytes + offset, bytes + size, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, u64 size)
{
	const u8 *start = cursor->at;

	if (cursor->failed || size > cursor_left(cursor)) {
		cursor_fail(cursor);
		return *cursor;
	}
	cursor->at += size;
	return (struct cursor){ start, cursor->at, false };
}

/* `size` is at most 8. */
static inline u64 cursor_uint(struct cursor *cursor, size_t size)
{
	struct cursor bytes = cursor_take(cursor, size);
	u64 value = 0;

	if (!bytes.failed)
		memcpy(&value, bytes.at, size);
	return value;
}

static inline u64 sign_extend(u64 value, u32 bits)
{
	return bits < 64 && value >> (bits - 1) & 1 ? value | ~0ULL << bits : value;
}

/* LEB128, which is also protobuf's varint. A signed one comes as two's complement. */
static inline u64 cursor_leb(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (u32 shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		u8 byte = *cursor->at++;

		value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed ? sign_extend(value, shift + 7) : value;
	}
	cursor_fail(cursor);
	return 0;
}

static inline u64 cursor_uleb(struct cursor *cursor)
{
	return cursor_leb(cursor, false);
}

static inline u64 cursor_sleb(struct cursor *cursor)
{
	return cursor_leb(cursor, true);
}
