// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/inferred.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#ifdef __x86_64__
	struct table_builder builder = { .segments = flat_segments() };
	struct unwind_table table = {};

	inferred_parse(data, size, 4096, &(struct symtab){}, &builder);
	unwind_builder_finish(&builder, &table);
	require_sound_table(&table);
	vec_for_each(rule, &table.rules)
		REQUIRE(rule->kind != RULE_CFA || rule->cfa_offset >= 8);
	unwind_table_free(&table);
#endif
	return 0;
}
