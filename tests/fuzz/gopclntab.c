// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/gopclntab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table_builder builder = { .segments = flat_segments() };
	struct unwind_table table = {};
	struct symtab names = {};

	gopclntab_parse(data, size, 4096, &builder, &names);
	builder_finish(&builder, &table);
	require_sound_table(&table);
	vec_for_each(symbol, &names.symbols)
		REQUIRE(strlen(symbol_name(&names, symbol)) <= size);
	unwind_table_free(&table);
	symtab_free(&names);
	return 0;
}
