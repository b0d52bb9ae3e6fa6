// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Compiles the input as .eh_frame, then walks it as a stack by the rules that came out. */
#include "tests/fuzz/fuzz.h"

#include "common/sym/eh_frame.h"
#include "common/sym/walk.h"

#define DEPTH 32

static void walk_over(struct module *module, const uint8_t *data, size_t size)
{
	struct code_mapping everything = { 0, ~0ULL, 0, module };
	struct symbolizer symbolizer = {};
	struct task_memory memory = {};
	struct walk walk = { &symbolizer, &(mapping_vec){ &everything, 1, 1 }, &memory,
			     .depth = DEPTH };
	u64 regs[DWARF_REGS] = { [DWARF_SP] = 64, [DWARF_FP] = 128 };
	u8 page[STACK_PAGE_SIZE] = {};

	memcpy(page, data, MIN(size, sizeof(page)));
	task_memory_add(&memory, 0, page);
	for (size_t i = 0; i < MIN(module->table.rows.len, 16); i++) {
		regs[DWARF_PC] = module->table.rows.at[i].offset;
		walk.native.len = 0;
		REQUIRE(walk_native(&walk, regs) != END_NOT_YET && walk.native.len <= DEPTH);
	}
	vec_free(&walk.native);
	dict_free(&memory.pages);
	symbolizer_free(&symbolizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table_builder builder = { .segments = flat_segments() };
	struct module module = { .state = MODULE_LOADED };

	eh_frame_parse(data, size, 1 << 20, &builder);
	builder_finish(&builder, &module.table);
	require_sound_table(&module.table);
	walk_over(&module, data, size);
	module_free(&module);
	return 0;
}
