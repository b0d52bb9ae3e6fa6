// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/binary.h"
#include "common/sym/usdt.h"

#define FUNCTIONS_TRIED 16

static void check_usdt(void *size, const struct usdt *usdt)
{
	REQUIRE(strlen(usdt->provider) + strlen(usdt->name) + strlen(usdt->operands) <
		*(size_t *)size);
}

static void try_function(struct binary *binary, struct symbol symbol)
{
	struct exits exits = {};
	u64_vec addresses = {};
	branch_vec calls = {};
	u64 entry;

	binary_has_version(binary, &symbol, "V1");
	binary_implementations(binary, symbol.start, &addresses);
	binary_entry(binary, symbol.start, false, &entry);
	binary_is_function(binary, &symbol, false);
	binary_exits(binary, symbol.start, &exits);
	vec_for_each(slot, &exits.imports)
		REQUIRE(binary_import(binary, *slot));
	binary_callers(binary, symbol.start, &calls);
	vec_for_each(call, &calls)
		REQUIRE(branch_is_call(call));
	vec_free(&addresses);
	vec_free(&calls);
	binary_exits_free(&exits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct binary binary;
	struct elf elf;

	elffile_open_memory(&elf, data, size);
	if (!binary_open(&binary, elf, "fuzzed")) {
		usdt_visit(&binary.elf, check_usdt, &size);
		binary_find_symbol(&binary, "stock");
		for (size_t i = 0; i < MIN(binary.functions.symbols.len, FUNCTIONS_TRIED); i++)
			try_function(&binary, binary.functions.symbols.at[i]);
	}
	binary_close(&binary);
	return 0;
}
