// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/demangle.h"
#include "common/sym/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf symbol = {}, name = {};

	buf_add(&symbol, data, size);
	demangle(&name, buf_str(&symbol), &(u32){ 0 });
	REQUIRE(name.len <= SYMBOL_NAME_MAX);
	buf_free(&symbol);
	buf_free(&name);
	return 0;
}
