// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/embed.h"

#include <zlib.h>

#if defined(STATIC) && WITH_LZMA
#include <lzma.h>

static bool unpack_xz(const char *start, const char *end, char *bytes, u32 size)
{
	uint64_t limit = UINT64_MAX;
	size_t read = 0, written = 0;

	return lzma_stream_buffer_decode(&limit, 0, NULL, (const u8 *)start, &read, end - start,
					 (u8 *)bytes, &written, size) == LZMA_OK;
}
#else
#define unpack_xz(...) false
#endif

char *embed_unpack(const char *start, const char *end, u32 *size)
{
	z_stream stream = { .next_in = (u8 *)start, .avail_in = end - start };
	char *bytes;

	/* The last word of gzip's output is the size of its input. */
	memcpy(size, end - sizeof(*size), sizeof(*size));
	bytes = mem_zalloc(*size);
	if (unpack_xz(start, end, bytes, *size))
		return bytes;
	stream.next_out = (u8 *)bytes;
	stream.avail_out = *size;
	if (inflateInit2(&stream, 16 + MAX_WBITS) != Z_OK ||
	    inflate(&stream, Z_FINISH) != Z_STREAM_END)
		*size = 0;
	inflateEnd(&stream);
	return bytes;
}
