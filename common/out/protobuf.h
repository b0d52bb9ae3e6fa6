/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writes protobuf. A nested message is built in a buffer of its own, and then moved into a field.
 */
#pragma once

#include "common/base/buf.h"

/* With no field: one item of a packed list, which proto_message() then moves into one. */
void proto_varint(struct buf *out, u64 value);
/* Any integer type but sint and fixed; a negative one must be extended to 64 bits. */
void proto_number(struct buf *out, u32 field, u64 value);
void proto_fixed64(struct buf *out, u32 field, u64 value);
void proto_double(struct buf *out, u32 field, double value);
void proto_bytes(struct buf *out, u32 field, const void *data, size_t size);
/* Escapes it, as readers print strings to terminals and protobuf wants UTF-8. */
void proto_text(struct buf *out, u32 field, const char *text, size_t size);
/* Leaves `message` empty, for the next. */
void proto_message(struct buf *out, u32 field, struct buf *message);

static inline void proto_string(struct buf *out, u32 field, const char *text)
{
	proto_text(out, field, text, strlen(text));
}
