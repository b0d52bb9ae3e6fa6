// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Rules for code that has no FDE: ld.so's entry, lld's PLT, and the C runtime's few functions. */
#include "common/sym/eh_frame.h"

#include "common/base/cursor.h"
#include "common/sym/inferred.h"

/* Room for ld.so's _start and _dl_start_user, and short of any other function that calls. */
#define ENTRY_SIZE_GUESS 96
#define MUSL_ENTRY_SIZE 22
#define PLT_PUSHED_FROM 11
#define STUB_SIZE_MAX 128
/* Two functions before the destructor; it and frame_dummy's jump from there on. */
#define CRTSTUFF_BEFORE 0x70
#define CRTSTUFF_FROM 0x49

static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
static const u8 sub_8_from_rsp[] = { 0x48, 0x83, 0xec, 0x08 };

/* A frame that holds `size` bytes above the stack pointer, and then the return address. */
static struct unwind_rule rule_for_frame(s32 size)
{
	return (struct unwind_rule){
		.kind = RULE_CFA, .cfa_reg = DWARF_SP, .cfa_offset = size + 8, .ra_offset = -8
	};
}

struct unwind_rule stubs_go_frame_rule(s32 size)
{
	struct unwind_rule rule = rule_for_frame(size);

	rule.fp_offset = size ? -16 : 0;
	return rule;
}

static void add_rule(struct table_builder *builder, u64 address, struct unwind_rule rule)
{
	unwind_builder_rule(builder, address, &rule);
}

static void add_plt(const struct elf *elf, const char *name, bool lazy,
		    struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, name);
	struct unwind_rule rule = rule_for_frame(0);

	if (!section || !unwind_builder_begin_in_gap(builder, section->sh_addr, section->sh_size))
		return;
	if (!lazy) {
		add_rule(builder, section->sh_addr, rule);
		return;
	}
	/* The first stub is entered with one word pushed, and pushes another. */
	add_rule(builder, section->sh_addr, rule_for_frame(8));
	add_rule(builder, section->sh_addr + 6, rule_for_frame(16));
	rule.kind = RULE_PLT;
	rule.cfa_addend = PLT_PUSHED_FROM;
	add_rule(builder, section->sh_addr + 16, rule);
}

static size_t skip_prefix(const struct buf *code, size_t at, const u8 *prefix, size_t size)
{
	return code->len >= at + size && !memcmp(code->data + at, prefix, size) ? at + size : at;
}

/* _init and _fini are whole sections that keep 8 bytes on the stack until their last ret. */
static void add_init(const struct elf *elf, const char *name, struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, name);
	struct buf code = {};

	if (section && section->sh_size <= STUB_SIZE_MAX &&
	    elffile_read_section(elf, section, &code)) {
		size_t first = skip_prefix(&code, 0, endbr64, sizeof(endbr64));
		size_t body = skip_prefix(&code, first, sub_8_from_rsp, sizeof(sub_8_from_rsp));

		if (body > first &&
		    unwind_builder_begin_in_gap(builder, section->sh_addr, code.len)) {
			add_rule(builder, section->sh_addr, rule_for_frame(0));
			add_rule(builder, section->sh_addr + body, rule_for_frame(8));
			add_rule(builder, section->sh_addr + code.len - 1, rule_for_frame(0));
		}
	}
	buf_free(&code);
}

/*
 * GCC's crtstuff: four functions around the first entry of .fini_array. Only that one has a
 * frame, from "cmpb $0,completed; jne; push %rbp" to "pop %rbp; ret".
 */
static void add_crtstuff(const struct elf *elf, struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, ".fini_array");
	struct buf array = {}, code = {};
	struct unwind_rule framed = rule_for_frame(8);
	struct cursor entries;
	const char *pop = NULL;
	u64 start, push = 0;

	if (section)
		elffile_read(elf, section->sh_offset, sizeof(start), &array);
	entries = cursor_over(array.data, array.len, 0);
	start = cursor_uint(&entries, 8);
	if (start > CRTSTUFF_BEFORE && elffile_read_address(elf, start, CRTSTUFF_FROM, &code) &&
	    code.len == CRTSTUFF_FROM) {
		push = skip_prefix(&code, 0, endbr64, sizeof(endbr64)) + 9;
		if (!memcmp(code.data + push - 9, "\x80\x3d", 2) && code.data[push] == 0x55)
			pop = memmem(code.data + push, code.len - push, "\x5d\xc3", 2);
	}
	if (pop && unwind_builder_begin_in_gap(builder, start - CRTSTUFF_BEFORE, CRTSTUFF_BEFORE))
		add_rule(builder, start - CRTSTUFF_BEFORE, rule_for_frame(0));
	if (pop && unwind_builder_begin_in_gap(builder, start, CRTSTUFF_FROM)) {
		framed.fp_offset = -16;
		add_rule(builder, start, rule_for_frame(0));
		add_rule(builder, start + push + 1, framed);
		add_rule(builder, start + (pop - code.data) + 1, rule_for_frame(0));
	}
	buf_free(&array);
	buf_free(&code);
}

/* xor %rbp, %rbp; mov %rsp, %rdi; lea _DYNAMIC(%rip), %rsi; and $-16, %rsp; call */
bool stubs_cover_musl(const struct elf *elf)
{
	struct buf code = {};
	bool is_musl = elffile_read_address(elf, elf->header.e_entry, MUSL_ENTRY_SIZE, &code) &&
		       code.len == MUSL_ENTRY_SIZE &&
		       !memcmp(code.data, "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35", 9) &&
		       !memcmp(code.data + 13, "\x48\x83\xe4\xf0\xe8", 5);

	buf_free(&code);
	return is_musl;
}

/*
 * Where a compiler wrote tables, the code between them is by hand, or a runtime's, and need not
 * keep to the ABI. That is left to frame pointers.
 */
static bool was_built_without_tables(const struct elf *elf, const struct table_builder *builder)
{
	u64 offset;

	return unwind_builder_covered(builder) < elffile_text(elf, &offset) / 2 &&
	       !elffile_section(elf, ".go.buildinfo");
}

void stubs_add(const struct elf *elf, u64 entry_size, struct symtab *symbols,
	       struct table_builder *builder)
{
	bool is_musl = stubs_cover_musl(elf);
	bool infers = is_musl || was_built_without_tables(elf, builder);
	u64 entry = elf->header.e_entry;

	if (!entry_size)
		entry_size = is_musl ? MUSL_ENTRY_SIZE : ENTRY_SIZE_GUESS;
	add_plt(elf, ".plt", true, builder);
	add_plt(elf, ".plt.got", false, builder);
	add_plt(elf, ".plt.sec", false, builder);
	add_plt(elf, ".iplt", false, builder);
	add_init(elf, ".init", builder);
	add_init(elf, ".fini", builder);
	add_crtstuff(elf, builder);
	if (entry && unwind_builder_begin_in_gap(builder, entry, entry_size))
		add_rule(builder, entry, (struct unwind_rule){ .kind = RULE_OUTERMOST });
	if (infers)
		inferred_add(elf, symbols, builder);
}
