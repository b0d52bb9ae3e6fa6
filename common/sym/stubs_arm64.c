// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Rules for code that has no FDE: the entry point, the PLT, _init and _fini, and the vDSO, which
 * has no tables at all. All but the first two get theirs by following the instructions.
 */
#include "common/sym/eh_frame.h"

/* Room for ld.so's _start, and short of any other function that calls. */
#define ENTRY_SIZE_GUESS 64
#define FOLLOWED_SIZE_MAX (32 << 10)
/* The search for a gap is linear, so a .text with more FDEs than this is left to them. */
#define FOLLOWED_FUNCTIONS_MAX 16

#define INSN_SIZE 4
#define INSN_NOP 0xd503201f
#define INSN_BTI_C 0xd503245f
#define INSN_MOV_X8_SIGRETURN 0xd2801168
#define INSN_SVC 0xd4000001
#define REG_SP 31

/* The frame before an instruction runs. Offsets are from the CFA, and 0 is "not saved". */
struct frame_state {
	s32 size, lr_offset, fp_offset;
	bool reached, starts_function;
};

struct follower {
	const u32 *code;
	size_t count;
	struct frame_state *states;
	VEC(size_t) pending;
};

static s32 signed_field(u32 insn, int low, int bits)
{
	return (s32)(insn << (32 - low - bits)) >> (32 - bits);
}

static void note_transfer(struct frame_state *state, u32 reg, bool is_load, s32 offset)
{
	s32 *saved = reg == DWARF_LR   ? &state->lr_offset
		     : reg == DWARF_FP ? &state->fp_offset
				       : NULL;

	if (saved && !is_load && !*saved)
		*saved = offset;
	else if (saved && is_load && *saved == offset)
		*saved = 0;
}

/* Applies a load, a store or an addition whose base is the stack pointer. */
static void apply(struct frame_state *state, u32 insn)
{
	bool is_load = insn >> 22 & 1, writes_back = false, indexes_after = false, is_pair = false;
	bool is_vector = insn >> 26 & 1;
	s32 offset, place;

	if ((insn >> 5 & 31) != REG_SP)
		return;
	if ((insn & 0xbf80001f) == (0x91000000 | REG_SP)) { /* add, sub */
		offset = (s32)(insn >> 10 & 0xfff) << (insn >> 22 & 1 ? 12 : 0);
		state->size = (s32)((u32)state->size + (insn >> 30 & 1 ? offset : -offset));
		return;
	}
	if ((insn & 0xfe000000) == 0xa8000000 || (insn & 0xfe000000) == 0x6c000000) { /* ldp, stp */
		is_pair = true;
		offset = signed_field(insn, 15, 7) * 8;
		writes_back = insn >> 23 & 1;
		indexes_after = (insn >> 23 & 3) == 1;
	} else if ((insn & 0xfba00400) == 0xf8000400) { /* ldr, str, with write-back */
		offset = signed_field(insn, 12, 9);
		writes_back = true;
		indexes_after = !(insn >> 11 & 1);
	} else if ((insn & 0xff800000) == 0xf9000000) { /* ldr, str */
		offset = (s32)(insn >> 10 & 0xfff) * 8;
	} else {
		return;
	}
	place = (s32)((indexes_after ? 0 : (u32)offset) - (u32)state->size);
	if (!is_vector)
		note_transfer(state, insn & 31, is_load, place);
	if (!is_vector && is_pair)
		note_transfer(state, insn >> 10 & 31, is_load, (s32)((u32)place + 8));
	if (writes_back)
		state->size = (s32)((u32)state->size - offset);
}

static void reach(struct follower *follower, size_t index, struct frame_state state)
{
	if (index >= follower->count || follower->states[index].reached)
		return;
	follower->states[index] = state;
	follower->states[index].reached = true;
	vec_push(&follower->pending, index);
}

/* A call's target is left for later, as the start of another function. */
static void follow_function(struct follower *follower, size_t start)
{
	reach(follower, start, (struct frame_state){ .starts_function = true });
	while (follower->pending.len) {
		size_t index = follower->pending.at[--follower->pending.len];
		struct frame_state state = follower->states[index];
		u32 insn = follower->code[index];

		state.starts_function = false;
		apply(&state, insn);
		if ((insn & 0xfc000000) == 0x14000000) { /* b */
			reach(follower, index + signed_field(insn, 0, 26), state);
			continue;
		}
		if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7e000000) == 0x34000000)
			reach(follower, index + signed_field(insn, 5, 19), state); /* b.cond, cbz */
		else if ((insn & 0x7e000000) == 0x36000000)
			reach(follower, index + signed_field(insn, 5, 14), state); /* tbz */
		if ((insn & 0xfe200000) != 0xd6000000) /* not br or ret */
			reach(follower, index + 1, state);
	}
}

static struct unwind_rule rule_for(const struct frame_state *state)
{
	return (struct unwind_rule){ .kind = RULE_CFA,
				     .cfa_reg = DWARF_SP,
				     .cfa_offset = state->size,
				     .ra_offset = state->lr_offset,
				     .fp_offset = state->fp_offset,
				     .flags = state->lr_offset ? 0 : RULE_RA_IN_REG,
				     .ra_reg = state->lr_offset ? 0 : DWARF_LR };
}

static void add_rule(struct table_builder *builder, u64 address, struct unwind_rule rule)
{
	unwind_builder_rule(builder, address, &rule);
}

/* Its range starts a byte early, as a return address is looked up less one. */
static void add_signal_trampolines(struct follower *follower, u64 address,
				   struct table_builder *builder)
{
	for (size_t i = 0; i + 1 < follower->count; i++) {
		u64 start = address + i * INSN_SIZE - 1;

		if (follower->code[i] != INSN_MOV_X8_SIGRETURN || follower->code[i + 1] != INSN_SVC)
			continue;
		follower->states[i].reached = follower->states[i + 1].reached = true;
		if (unwind_builder_begin_in_gap(builder, start, 2 * INSN_SIZE + 1))
			add_rule(builder, start, (struct unwind_rule){ .kind = RULE_SIGNAL });
	}
}

static void add_functions(const struct follower *follower, u64 address,
			  struct table_builder *builder)
{
	for (size_t start = 0, end; start < follower->count; start = end) {
		for (end = start + 1; end < follower->count; end++)
			if (follower->states[end].starts_function)
				break;
		if (!follower->states[start].starts_function ||
		    !unwind_builder_begin_in_gap(builder, address + start * INSN_SIZE,
						 (end - start) * INSN_SIZE))
			continue;
		for (size_t i = start; i < end; i++)
			if (follower->states[i].reached)
				add_rule(builder, address + i * INSN_SIZE,
					 rule_for(&follower->states[i]));
	}
}

static void add_followed(const struct elf *elf, const char *name, u64 size_max,
			 struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, name);
	struct follower follower = {};
	struct buf code = {};

	if (section && section->sh_size <= size_max && elffile_read_section(elf, section, &code)) {
		follower.code = (const u32 *)code.data;
		follower.count = code.len / INSN_SIZE;
		follower.states = mem_zalloc((follower.count + 1) * sizeof(*follower.states));
		add_signal_trampolines(&follower, section->sh_addr, builder);
		for (size_t i = 0; i < follower.count; i++)
			if (follower.code[i] && follower.code[i] != INSN_NOP)
				follow_function(&follower, i);
		add_functions(&follower, section->sh_addr, builder);
	}
	free(follower.states);
	vec_free(&follower.pending);
	buf_free(&code);
}

/* No stub has a frame, but the first of a lazy PLT pushes two registers at once. */
static void add_plt(const struct elf *elf, const char *name, struct table_builder *builder)
{
	const Elf64_Shdr *section = elffile_section(elf, name);
	struct buf head = {};

	if (!section || !unwind_builder_begin_in_gap(builder, section->sh_addr, section->sh_size))
		return;
	add_rule(builder, section->sh_addr, rule_for(&(struct frame_state){}));
	if (elffile_read(elf, section->sh_offset, 2 * INSN_SIZE, &head) &&
	    head.len == 2 * INSN_SIZE) {
		const u32 *code = (const u32 *)head.data;
		size_t push = code[0] == INSN_BTI_C;
		struct frame_state pushed = {};

		apply(&pushed, code[push]);
		add_rule(builder, section->sh_addr + (push + 1) * INSN_SIZE, rule_for(&pushed));
		add_rule(builder, section->sh_addr + 8 * INSN_SIZE,
			 rule_for(&(struct frame_state){}));
	}
	buf_free(&head);
}

bool stubs_cover_musl(const struct elf *elf)
{
	return false;
}

void stubs_add(const struct elf *elf, u64 entry_size, struct symtab *symbols,
	       struct table_builder *builder)
{
	u64 entry = elf->header.e_entry;

	if (!entry && builder->functions.len <= FOLLOWED_FUNCTIONS_MAX)
		add_followed(elf, ".text", FOLLOWED_SIZE_MAX, builder);
	add_plt(elf, ".plt", builder);
	add_plt(elf, ".iplt", builder);
	add_followed(elf, ".init", 32 * INSN_SIZE, builder);
	add_followed(elf, ".fini", 32 * INSN_SIZE, builder);
	if (entry &&
	    unwind_builder_begin_in_gap(builder, entry, entry_size ? entry_size : ENTRY_SIZE_GUESS))
		add_rule(builder, entry, (struct unwind_rule){ .kind = RULE_OUTERMOST });
}

/* The link register is at the stack pointer, and the frame pointer just below. */
struct unwind_rule stubs_go_frame_rule(s32 size)
{
	return rule_for(&(struct frame_state){ size, -size, size ? -size - 8 : 0 });
}
