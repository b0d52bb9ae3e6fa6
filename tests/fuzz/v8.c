// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The input is a heap, laid out as Node 24's. Its first words are addresses to ask about. */
#include "tests/fuzz/fuzz.h"

#include "common/runtime/v8_heap.h"

#define BASE (1ULL << 32)
#define QUESTIONS 4
#define TEXT_MAX 2048

static const struct v8_constants constants = {
	.major = 13,
	.map_type = 12,
	.shared_name = 24,
	.shared_script = 40,
	.script_source = 8,
	.script_name = 16,
	.header_size = 32,
	.code_size = 56,
	.code_deopt = 8,
	.scope_nr_locals = 2,
	.scope_locals = 5,
	.deopt_nr_inlined = 1,
	.deopt_literals = 2,
	.deopt_shared = 6,
	.deopt_inlinings = 7,
	.shared_type = 200,
	.scope_type = 201,
	.script_type = 202,
	.bytecode_type = 203,
	.code_type = 204,
	.header_type = 205,
};

static u8 memory[16 << 10];

static bool read_heap(const void *context, void *to, size_t size, u64 address)
{
	if (size > sizeof(memory) || address - BASE > sizeof(memory) - size)
		return false;
	memcpy(to, memory + (address - BASE), size);
	return true;
}

static void check_function(const struct v8_function *function)
{
	REQUIRE(strlen(function->name) < TEXT_MAX &&
		(!function->file || strlen(function->file) < TEXT_MAX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct v8_heap heap = { constants, read_heap };
	u64 questions[QUESTIONS];

	memset(memory, 0, sizeof(memory));
	memcpy(memory, data, MIN(size, sizeof(memory)));
	memcpy(questions, memory, sizeof(questions));
	for (int i = 0; i < QUESTIONS; i++) {
		const struct v8_function *function = v8_function_at(&heap, questions[i]);
		struct v8_site site;

		if (function)
			check_function(function);
		REQUIRE(v8_site_at(&heap, questions[i], &site) == (site.len > 0));
		for (u32 j = 0; j < site.len; j++)
			check_function(site.functions[j]);
	}
	v8_heap_free(&heap);
	return 0;
}
