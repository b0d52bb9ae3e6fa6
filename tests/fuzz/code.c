// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/code.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int i = 0; i < 2; i++) {
		decode_fn *decode = i ? arm64_decode : x86_decode;
		struct code_facts facts = {};
		u64 entry;

		if (code_scan(decode, data, size, 0, &facts))
			vec_for_each(offset, &facts.returns)
				REQUIRE(*offset < size);
		REQUIRE(!code_find_entry(decode, data, size, 0, size % 2, &entry) || entry < size);
		REQUIRE(code_measure(decode, data, size) <= size);
		code_stub_slot(decode, data, size, 0);
		code_facts_free(&facts);
	}
	return 0;
}
