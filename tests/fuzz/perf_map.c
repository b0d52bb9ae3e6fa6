// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/runtime/perf_map.h"
#include "common/sym/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map map = {};

	/* The first half, and then the whole. */
	perf_map_read(&map, file_holding(data, size / 2), false);
	perf_map_read(&map, file_holding(data, size), true);
	for (size_t i = 0; i + sizeof(u16) <= MIN(size, 256); i++) {
		const char *name = perf_map_find(&map, data[i] << 8 | data[i + 1]);

		REQUIRE(!name || (*name && strlen(name) <= SYMBOL_NAME_MAX));
	}
	REQUIRE(map.offset <= size + 1);
	perf_map_free(&map);
	return 0;
}
