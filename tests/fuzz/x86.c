// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/fuzz/fuzz.h"

#include "common/sym/x86.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	u64_vec returns = {};

	if (x86_find_returns(data, size, &returns))
		vec_for_each(offset, &returns)
			REQUIRE(*offset < size);
	vec_free(&returns);
	return 0;
}
