// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symtab table = {};

	perf_map_parse(file_holding(data, size), &table);
	vec_for_each(symbol, &table.symbols) {
		REQUIRE(symtab_find(&table, symbol->start + symbol->size - 1, 0) == symbol);
		REQUIRE(strlen(symbol_name(&table, symbol)) <= SYMBOL_NAME_MAX);
	}
	symtab_free(&table);
	return 0;
}
