// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/sym/code.h"

#define CODE(bytes) (const u8 *)(bytes), sizeof(bytes) - 1
#define RETURNS(code, offsets) attach_point_find_returns(CODE(code), offsets)

static bool attach_point_find_returns(const u8 *code, size_t size, u64_vec *offsets)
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
	assert_false(RETURNS("\xc3\xb8\x01", &offsets));	 /* truncated */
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
		attach_point_find_returns(code, size, &offsets);
		vec_for_each(offset, &offsets)
			assert_true(memchr(code + *offset, 0xc3, size - *offset) ||
				    memchr(code + *offset, 0xc2, size - *offset));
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
	assert_int_equal(facts.branches.at[0].target, 0x500c);
	assert_int_equal(facts.returns.at[0], 0x501c);
	assert_int_equal(code_stub_slot(arm64_decode, (const u8 *)stub, sizeof(stub), 0x5010),
			 0x6008);
	code_facts_free(&facts);
}

TEST(a_switch_is_no_exit_but_a_jump_by_a_pointer_is)
{
	/* add %rdx,%rax; jmp *%rax; jmp *%rcx; call -5; jne to the start */
	static const char code[] = "\x48\x01\xd0\xff\xe0\xff\xe1\xe8\xfb\xff\xff\xff\x75\xf2";
	/* add x1, x2, w1, sxtb #2; br x1; br x16; bl +8 */
	static const u32 arm64[] = { 0x8b218841, 0xd61f0020, 0xd61f0200, 0x94000002 };
	struct code_facts facts = {};

	assert_true(code_scan(x86_decode, CODE(code), 0x100, &facts));
	assert_true(code_scan(arm64_decode, (const u8 *)arm64, sizeof(arm64), 0x200, &facts));
	assert_int_equal(facts.branches.len, 5);
	assert_int_equal(facts.branches.at[0].address, 0x105);
	assert_int_equal(facts.branches.at[1].target, 0x107);
	assert_true(facts.branches.at[2].conditional && facts.branches.at[2].target == 0x100);
	assert_int_equal(facts.branches.at[3].address, 0x208);
	assert_true(branch_is_call(&facts.branches.at[4]) && facts.branches.at[4].target == 0x214);
	code_facts_free(&facts);
}

TEST(a_function_of_no_size_ends_before_its_data)
{
	assert_int_equal(code_measure(x86_decode, CODE("\x74\x01\xc3\xc3\xc3\xc3")), 4);
	assert_int_equal(code_measure(x86_decode, CODE("\x90\x06\xc3")), 0);
}

#define REFUSED (~0ULL)

static u64 inner(decode_fn *decode, const void *code, size_t size, u64 at)
{
	return code_find_inner(decode, code, size, &at) ? REFUSED : at;
}

#define NOP5 "\x0f\x1f\x44\x00\x00"
#define NOP10 "\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00"

TEST(a_nop_that_may_become_a_call_is_never_probed_within_a_function)
{
	struct code_facts facts = {};
	u64 entry;

	assert_int_equal(inner(x86_decode, CODE("\x90" NOP5 "\xc3"), 1), 6);
	assert_int_equal(inner(x86_decode, CODE("\x90" NOP10 "\xc3"), 1), 11);
	assert_int_equal(inner(x86_decode, CODE("\x90\x0f\x1f\x00\xc3"), 1), 1);
	/* The next is the head of a loop, may be a case of a switch, or is such a nop too. */
	assert_int_equal(inner(x86_decode, CODE("\x90" NOP5 "\x75\xfe\xc3"), 1), REFUSED);
	assert_int_equal(inner(x86_decode, CODE("\x90" NOP5 "\xff\xe0"), 1), REFUSED);
	assert_int_equal(inner(x86_decode, CODE("\x90" NOP5 NOP5 "\xc3"), 1), REFUSED);
	/* vmovdqu %ymm0,-32(%rsp) */
	assert_true(code_find_entry(x86_decode, CODE("\xc5\xfe\x7f\x44\x24\xe0" NOP5 "\xc3"), 0,
				    false, &entry));
	assert_int_equal(entry, 11);
	/* jne to the start; call */
	assert_true(code_scan(x86_decode, CODE("\x75\xfe" NOP5 "\xe8\x00\x01\x00\x00" NOP5 "\xc3"),
			      0, &facts));
	assert_false(facts.branches.at[0].next_probeable);
	assert_true(facts.branches.at[1].next_probeable);
	code_facts_free(&facts);
}

TEST(arm64_literals_and_the_way_to_an_exclusive_store_are_never_probed)
{
	/* ldr x0, +8; ret; its two words; ret */
	static const u32 literal[] = { 0x58000040, 0xd65f03c0, 1, 2, 0xd65f03c0 };
	/* b +16; add; stxr; ret; nop; ldxr; b -20 */
	static const u32 loop[] = { 0x14000004, 0x91000421, 0xc8027c01, 0xd65f03c0,
				    0xd503201f, 0xc85f7c01, 0x17fffffb };

	for (u64 at = 0; at < sizeof(literal); at += 4)
		assert_int_equal(inner(arm64_decode, literal, sizeof(literal), at),
				 at == 8 || at == 12 ? REFUSED : at);
	for (u64 at = 4; at < sizeof(loop); at += 4)
		assert_int_equal(inner(arm64_decode, loop, sizeof(loop), at),
				 at == 12 || at == 16 ? at : REFUSED);
}
