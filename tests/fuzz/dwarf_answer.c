// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/dwarf_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct frame frames[READER_FRAMES_MAX];
	const char *path = reader_parse_request(cursor_over(data, size, 0));
	size_t used = 1;
	u32 count;

	REQUIRE(!path || reader_parse_request(cursor_over(data, strlen(path) + 2, 0)) == path);
	if (reader_parse_answer(cursor_over(data, size, 0), frames, &count)) {
		REQUIRE(!count);
		return 0;
	}
	for (u32 i = 0; i < count; i++)
		used += sizeof(u32) + strlen(frames[i].name) + 1 + strlen(frames[i].file) + 1 +
			strlen(frames[i].qualifier) + 1;
	REQUIRE(used == size);
	return 0;
}
