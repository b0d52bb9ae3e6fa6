// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kallsyms kallsyms = {};
	const char *module;

	kallsyms_parse(&kallsyms, file_holding(data, size));
	for (size_t i = 0; i < kallsyms.table.symbols.len; i++) {
		const char *name =
			kallsyms_find(&kallsyms, kallsyms.table.symbols.at[i].start + i, &module);

		REQUIRE(*module && (!name || strlen(name) < size));
	}
	symtab_free(&kallsyms.table);
	return 0;
}
