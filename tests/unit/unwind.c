// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tests/unit/unit.h"

#include "common/runtime/unwind.h"
#include "common/sym/eh_frame.h"

#define CODE 0x1000
#define STACK 0x7000

static Elf64_Phdr segment = { .p_type = PT_LOAD, .p_filesz = 1 << 20 };
static const segment_vec segments = { &segment, 1, 1 };

/* The table of one function of 64 bytes at CODE, after the CIE that compilers write. */
static struct unwind_table compile(const char *instructions, size_t size)
{
	static const char cie[] =
		"\x12\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x03\x0c\x07\x08\x90\x01";
	const u32 fde[] = { 13 + size, sizeof(cie) - 1 + 4, CODE, 64 };
	struct table_builder builder = { .segments = &segments };
	struct unwind_table table = {};
	struct buf section = {};

	buf_add(&section, cie, sizeof(cie) - 1);
	buf_add(&section, fde, sizeof(fde));
	buf_putc(&section, 0);
	buf_add(&section, instructions, size);
	eh_frame_parse(section.data, section.len, 0, &builder);
	unwind_builder_finish(&builder, &table);
	buf_free(&section);
	return table;
}

#define COMPILE(instructions) compile(instructions, sizeof(instructions) - 1)

TEST(a_prologue_and_an_early_return_become_rows)
{
	/* push %rbp; mov %rsp,%rbp; at 20 an epilogue, between remember and restore. */
	struct unwind_table table =
		COMPILE("\x41\x0e\x10\x86\x02\x43\x0d\x06\x50\x0a\x0c\x07\x08\x41\x0b");
	const struct unwind_rule *rule = unwind_table_rule(&table, CODE);

	assert_true(rule->kind == RULE_CFA && rule->cfa_reg == DWARF_SP && rule->cfa_offset == 8 &&
		    rule->ra_offset == -8);
	rule = unwind_table_rule(&table, CODE + 19);
	assert_true(rule->cfa_reg == DWARF_FP && rule->cfa_offset == 16 && rule->fp_offset == -16);
	assert_int_equal(unwind_table_rule(&table, CODE + 20)->cfa_reg, DWARF_SP);
	assert_ptr_equal(unwind_table_rule(&table, CODE + 21), rule);
	assert_int_equal(unwind_table_rule(&table, CODE - 1)->kind, RULE_NONE);
	assert_int_equal(unwind_table_rule(&table, CODE + 64)->kind, RULE_NONE);
	assert_int_equal(unwind_table_function(&table, CODE + 63)->start, CODE);
	unwind_table_free(&table);
}

/* Takes one step from `pc`, over a stack whose word N is 0x2000 + N but for word 3, a pointer. */
static u64 caller_of(struct unwind_table table, u64 pc, enum stack_end expected)
{
	struct module module = { .state = MODULE_LOADED, .table = table };
	struct code_mapping code = { 0, 0x4000, 0, &module };
	struct symbolizer symbolizer = {};
	struct task_memory memory = {};
	struct unwind unwind = { &symbolizer, &(mapping_vec){ &code, 1, 1 }, &memory, .depth = 2 };
	u64 regs[DWARF_REGS] = {
		[DWARF_SP] = STACK, [DWARF_PC] = pc, [5] = 0x2abc, [11] = STACK + 80
	};
	u64 words[STACK_PAGE_SIZE / 8], caller;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = i == 3 ? STACK + 160 : 0x2000 + i;
	task_memory_add(&memory, STACK, (const u8 *)words);
	assert_int_equal(unwind_native(&unwind, regs), expected);
	caller = unwind.native.len > 1 ? unwind.native.at[1].location->frame.offset + 1 : 0;
	vec_free(&unwind.native);
	dict_free(&memory.pages);
	symbolizer_free(&symbolizer);
	module_free(&module);
	return caller;
}

TEST(the_plt_has_pushed_from_its_eleventh_byte)
{
#define PLT "\x0f\x0b\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22"
	assert_int_equal(caller_of(COMPILE(PLT), CODE + 16 + 10, END_NULL_FP), 0x2000);
	assert_int_equal(caller_of(COMPILE(PLT), CODE + 16 + 11, END_NULL_FP), 0x2001);
}

TEST(assembly_can_keep_the_cfa_elsewhere)
{
	/* OpenSSL's: in r11, and behind a pointer on the stack. */
	assert_int_equal(caller_of(COMPILE("\x0c\x0b\x08"), CODE, END_NULL_FP), 0x2000 + 10);
	assert_int_equal(caller_of(COMPILE("\x0f\x05\x77\x18\x06\x23\x08"), CODE, END_NULL_FP),
			 0x2000 + 20);
	/* vfork's: the return address is in rdi. */
	assert_int_equal(caller_of(COMPILE("\x09\x10\x05"), CODE, END_NULL_FP), 0x2abc);
}

TEST(each_way_for_unwinding_to_end_is_told_apart)
{
	assert_int_equal(caller_of(COMPILE("\x07\x10"), CODE, END_COMPLETE), 0);
	assert_int_equal(caller_of(COMPILE("\x0f\x01\x96"), CODE, END_UNSUPPORTED), 0);
	assert_int_equal(caller_of(COMPILE("\x0b"), CODE, END_UNSUPPORTED), 0);
	assert_int_equal(caller_of(COMPILE("\x0e\x80\x40"), CODE, END_NOT_COPIED), 0);
	assert_int_equal(caller_of(COMPILE("\x0e\x20"), CODE, END_BAD_ADDRESS), 0);
}

TEST(python_frames_follow_the_native_call_that_holds_their_anchor)
{
	struct location locations[6] = { [0 ... 5].frame.kind = FRAME_JIT };
	struct unwound_location native[] = { { &locations[0], 100 },
					     { &locations[1], 200 },
					     { &locations[2], 300 } };
	struct unwound_location python[] = {
		{ &locations[3], 0 }, { NULL, 150 }, { &locations[4], 250 }, { &locations[5], 900 }
	};
	const struct location *from_root[] = { &locations[5], &locations[2], &locations[1],
					       &locations[4], &locations[0], &locations[3] };
	location_vec merged = {};

	unwind_interleave(&(unwound_vec){ native, 3 }, &(unwound_vec){ python, 4 }, &merged);
	assert_int_equal(merged.len, 6);
	assert_memory_equal(merged.at, from_root, sizeof(from_root));
	vec_free(&merged);
}
