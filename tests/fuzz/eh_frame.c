// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Compiles the input as .eh_frame and .debug_frame, then unwinds it as a stack by those rules. */
#include "tests/fuzz/fuzz.h"

#include "common/runtime/unwind.h"
#include "common/sym/eh_frame.h"

#define DEPTH 32

static void unwind_over(struct module *module, const uint8_t *data, size_t size)
{
	struct code_mapping everything = { 0, ~0ULL, 0, module };
	struct symbolizer symbolizer = {};
	struct task_memory memory = {};
	struct unwind unwind = { &symbolizer, &(mapping_vec){ &everything, 1, 1 }, &memory,
				 .depth = DEPTH };
	u64 regs[DWARF_REGS] = { [DWARF_SP] = 64, [DWARF_FP] = 128 };
	u8 page[STACK_PAGE_SIZE] = {};

	memcpy(page, data, MIN(size, sizeof(page)));
	task_memory_add(&memory, 0, page);
	for (size_t i = 0; i < MIN(module->table.rows.len, 16); i++) {
		regs[DWARF_PC] = module->table.rows.at[i].offset;
		unwind.native.len = 0;
		REQUIRE(unwind_native(&unwind, regs) != END_NOT_YET && unwind.native.len <= DEPTH);
	}
	vec_free(&unwind.native);
	dict_free(&memory.pages);
	symbolizer_free(&symbolizer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct table_builder builder = { .segments = flat_segments() };
	struct module module = { .state = MODULE_LOADED };

	eh_frame_parse(data, size, 1 << 20, &builder);
	debug_frame_parse(data, size, &builder);
	unwind_builder_finish(&builder, &module.table);
	require_sound_table(&module.table);
	unwind_over(&module, data, size);
	module_free(&module);
	return 0;
}
