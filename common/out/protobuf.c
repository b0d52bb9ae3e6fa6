// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/protobuf.h"

#include "common/base/escape.h"
#include "common/profile/pprof.h"

#define VARINT_BYTES_MAX 10

void proto_varint(struct buf *out, u64 value)
{
	char *at = buf_reserve(out, VARINT_BYTES_MAX);

	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	out->len = at - out->data;
}

void proto_number(struct buf *out, u32 field, u64 value)
{
	proto_varint(out, field << 3 | WIRE_VARINT);
	proto_varint(out, value);
}

void proto_fixed64(struct buf *out, u32 field, u64 value)
{
	proto_varint(out, field << 3 | WIRE_FIXED64);
	for (int shift = 0; shift < 64; shift += 8)
		buf_putc(out, (char)(value >> shift));
}

void proto_double(struct buf *out, u32 field, double value)
{
	u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	proto_fixed64(out, field, bits);
}

void proto_bytes(struct buf *out, u32 field, const void *data, size_t size)
{
	proto_varint(out, field << 3 | WIRE_BYTES);
	proto_varint(out, size);
	buf_add(out, data, size);
}

void proto_text(struct buf *out, u32 field, const char *text, size_t size)
{
	struct buf escaped = {};

	escape_text(&escaped, text, size);
	proto_message(out, field, &escaped);
	buf_free(&escaped);
}

void proto_message(struct buf *out, u32 field, struct buf *message)
{
	proto_bytes(out, field, message->data, message->len);
	message->len = 0;
}
