// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/sym/code.h"

#define CODE(bytes) (const u8 *)(bytes), sizeof(bytes) - 1
#define RETURNS(code, offsets) find_returns(CODE(code), offsets)

static bool find_returns(const u8 *code, size_t size, u64_vec *offsets)
{
	struct code_facts facts = { *offsets };
	bool sound = code_scan(x86_decode, code, size, 0, &facts);

	*offsets = facts.returns;
	facts.returns = (u64_vec){};
	code_facts_free(&facts);
	return sound;
}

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
		find_returns(code, size, &offsets);
		vec_for_each(offset, &offsets)
			assert_non_null(memchr(code + *offset, 0xc3, size - *offset));
		vec_free(&offsets);
		free(code);
	}
}

TEST(a_vector_instruction_is_never_probed)
{
	u64 entry;

	/* vpbroadcastb %esi,%ymm16; mov %rdi,%rax; and then ret, or a jump back to the mov. */
	assert_true(code_find_entry(x86_decode, CODE("\x62\xe2\x7d\x28\x7a\xc6\x48\x89\xf8\xc3"),
				    0x100, false, &entry));
	assert_int_equal(entry, 0x106);
	assert_false(code_find_entry(x86_decode,
				     CODE("\x62\xe2\x7d\x28\x7a\xc6\x48\x89\xf8\xeb\xfb"), 0x100,
				     false, &entry));
}

TEST(go_is_probed_after_it_has_checked_its_stack)
{
	static const u32 arm64[] = { 0xf9400b90, 0xeb3063ff, 0x54000049, 0xd503201f, 0xd65f03c0 };
	u64 entry;

	assert_true(code_find_entry(x86_decode, CODE("\x49\x3b\x66\x10\x76\x02\x55\xc3"), 0, true,
				    &entry));
	assert_int_equal(entry, 6);
	assert_true(
		code_find_entry(arm64_decode, (const u8 *)arm64, sizeof(arm64), 0, true, &entry));
	assert_int_equal(entry, 12);
}

TEST(arm64_jumps_addresses_and_stubs_are_followed)
{
	/* adrp x0, +1 page; add x0, x0, #0x20; cbz x1, -12; ret */
	static const u32 code[] = { 0xb0000000, 0x91008000, 0xb4ffffa1, 0xd65f03c0 };
	/* adrp x16, +1 page; ldr x17, [x16, #8]; add x16, x16, #8; br x17 */
	static const u32 stub[] = { 0xb0000010, 0xf9400611, 0x91002210, 0xd61f0220 };
	struct code_facts facts = {};

	assert_true(code_scan(arm64_decode, (const u8 *)code, sizeof(code), 0x5010, &facts));
	assert_int_equal(facts.addresses.at[0], 0x6020);
	assert_int_equal(facts.exits.at[0], 0x500c);
	assert_int_equal(facts.returns.at[0], 0x501c);
	assert_int_equal(code_stub_slot(arm64_decode, (const u8 *)stub, sizeof(stub), 0x5010),
			 0x6008);
	code_facts_free(&facts);
}
