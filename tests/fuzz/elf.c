// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/runtime/runtime.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct module module = { .path = "/nonexistent/module", .detector = &runtimes_detector };
	struct buf name = {};
	struct elf elf;

	if (elffile_open_memory(&elf, data, size)) {
		module_load(&module, &elf, -1);
		require_sound_table(&module.table);
		for (size_t offset = 0; offset < size; offset += 1 + size / 16)
			module_name(&module, offset, &name);
	}
	buf_free(&name);
	module_free(&module);
	free(module.runtime);
	elffile_close(&elf);
	return 0;
}
