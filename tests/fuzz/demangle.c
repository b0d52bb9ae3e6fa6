// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/clone.h"
#include "common/sym/cxx_name.h"
#include "common/sym/demangle.h"
#include "common/sym/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf symbol = {}, name = {};

	buf_add(&symbol, data, size);
	demangle_symbol(&name, buf_str(&symbol), &(u32){ 0 });
	REQUIRE(name.len <= SYMBOL_NAME_MAX);
	name.len = 0;
	demangle_with_parameters(&name, buf_str(&symbol), &(u32){ 0 });
	REQUIRE(name.len <= SYMBOL_NAME_MAX);
	REQUIRE(clone_parse(buf_str(&symbol), &(u32){ 0 }) <= size);
	name.len = 0;
	cxx_source_name(&name, buf_str(&symbol));
	REQUIRE(name.len <= size);
	cxx_normalise(&name, cxx_parameters(buf_str(&symbol)) ?: buf_str(&symbol));
	buf_free(&symbol);
	buf_free(&name);
	return 0;
}
