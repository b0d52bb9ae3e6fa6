// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/gopclntab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table_builder builder = { .segments = flat_segments() };
	struct unwind_table table = {};
	struct symtab names = {};
	struct elf elf = { .memory = (const char *)data,
			   .size = size,
			   .segments = *flat_segments() };
	struct go_table go;

	if (!go_table_init(&go, data, size))
		return 0;
	go.text = 4096;
	go.funcdata = 1;
	gopclntab_parse(&go, &builder, &names);
	for (u64 address = go.text; address < go.text + 40; address += 3) {
		struct frame frames[8];
		int count = go_table_frames(&go, &elf, address, frames, ARRAY_SIZE(frames));

		for (int i = 0; i < count; i++)
			REQUIRE((!i || *frames[i].name) && strlen(frames[i].file ?: "") < size);
	}
	unwind_builder_finish(&builder, &table);
	require_sound_table(&table);
	vec_for_each(symbol, &names.symbols)
		REQUIRE(strlen(symbol_name(&names, symbol)) <= size);
	unwind_table_free(&table);
	symtab_free(&names);
	return 0;
}
