// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/sym/x86.h"

#define RETURNS(code, offsets) x86_find_returns((const u8 *)(code), sizeof(code) - 1, offsets)

TEST(a_return_is_told_from_the_same_byte_in_an_operand)
{
	static const char code[] = "\xf3\x0f\x1e\xfa"			      /* endbr64 */
				   "\x89\xc3"				      /* mov %eax,%ebx */
				   "\x48\xb8\xc3\xc3\xc3\xc3\xc3\xc3\xc3\xc3" /* movabs */
				   "\x66\xf7\x44\x24\xc3\xc3\xc3"	      /* testw */
				   "\xf7\xd3"				      /* not %ebx */
				   "\xc4\xe3\x79\x16\xc3\xc3"		      /* vpextrd */
				   "\x74\x01"				      /* je */
				   "\xc3"
				   "\xf3\xc3";
	u64_vec offsets = {};

	assert_true(RETURNS(code, &offsets));
	assert_int_equal(offsets.len, 2);
	assert_int_equal(offsets.at[0], 33);
	assert_int_equal(offsets.at[1], 34);
	vec_free(&offsets);
}

TEST(code_that_is_not_certain_is_refused)
{
	u64_vec offsets = {};

	assert_false(RETURNS("\x06\xc3", &offsets));		 /* no such instruction */
	assert_false(RETURNS("\xc3\xb8\x01", &offsets));	 /* cut short */
	assert_false(RETURNS("\xeb\x01\x89\xc3\xc3", &offsets)); /* a jump into an instruction */
	vec_free(&offsets);
}

TEST(any_bytes_give_returns_within_them)
{
	for (size_t round = 0; round < 50000; round++) {
		size_t size = 1 + random_u64() % 24;
		u8 *code = mem_zalloc(size);
		u64_vec offsets = {};

		for (size_t i = 0; i < size; i++)
			code[i] = random_u64();
		x86_find_returns(code, size, &offsets);
		vec_for_each(offset, &offsets)
			assert_non_null(memchr(code + *offset, 0xc3, size - *offset));
		vec_free(&offsets);
		free(code);
	}
}
