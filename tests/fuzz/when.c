// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "tools/recorder/when.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = memcpy(mem_zalloc(size + 1), data, size);
	when_vec rules = {};

	REQUIRE(opt_parse_when(NULL, text, &rules) ? !rules.len : rules.len == 1);
	vec_for_each(rule, &rules)
		REQUIRE(rule->kind < WHEN_KINDS && rule->resource < ARRAY_SIZE(when_resources));
	when_free(&rules);
	free(text);
	return 0;
}
