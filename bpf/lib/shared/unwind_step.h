/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One step from a frame to its caller, for BPF and for user space. The includer first defines
 * bool read_memory(void *memory, void *to, u32 size, u64 address).
 */
#pragma once

#include "bpf/lib/shared/unwind.h"

#define UCONTEXT_REGS_OFFSET 40

SHARED bool unwinder_get(const struct unwinder *unwinder, u64 reg, u64 *value)
{
	OPAQUE(reg);
	if (reg >= DWARF_REGS)
		return false;
	*value = unwinder->regs[reg];
	return unwinder->known >> reg & 1;
}

SHARED void unwinder_restore(struct unwinder *unwinder, void *memory, u32 reg, u64 address)
{
	if (read_memory(memory, &unwinder->regs[reg], sizeof(u64), address))
		unwinder->known |= 1U << reg;
	else
		unwinder->known &= ~(1U << reg);
}

SHARED enum stack_end unwinder_enter_caller(struct unwinder *unwinder, u64 sp, u64 pc)
{
	unwinder->regs[DWARF_SP] = sp;
	unwinder->regs[DWARF_PC] = pc;
	unwinder->known &= 1U << DWARF_BX | 1U << DWARF_FP | 1U << DWARF_SP | 1U << DWARF_PC;
	unwinder->interrupted = false;
	return END_NOT_YET;
}

SHARED enum stack_end unwind_by_fp(struct unwinder *unwinder, void *memory, bool same_stack)
{
	u64 fp;

	if (!unwinder_get(unwinder, DWARF_FP, &fp))
		return END_NO_TABLE;
	if (!fp)
		return END_NULL_FP;
	if (fp % sizeof(u64) || (same_stack && fp < unwinder->regs[DWARF_SP]) ||
	    !read_memory(memory, unwinder->words, 2 * sizeof(u64), fp))
		return same_stack ? END_NO_TABLE : END_UNREADABLE;
	unwinder->regs[DWARF_FP] = unwinder->words[0];
	unwinder->known &= ~(1U << DWARF_BX);
	return unwinder_enter_caller(unwinder, fp + 2 * sizeof(u64), unwinder->words[1]);
}

SHARED enum stack_end unwind_signal(struct unwinder *unwinder, void *memory)
{
	const u64 *saved = unwinder->words;
	u64 *regs = unwinder->regs;

	if (!read_memory(memory, unwinder->words, sizeof(unwinder->words),
			 regs[DWARF_SP] + UCONTEXT_REGS_OFFSET))
		return END_UNREADABLE;
	/* Saved as r8 to r15, di, si, bp, bx, dx, ax, cx, sp, ip. */
	for (int i = 0; i < 8; i++)
		regs[8 + i] = saved[i];
	regs[0] = saved[13];
	regs[1] = saved[12];
	regs[2] = saved[14];
	regs[DWARF_BX] = saved[11];
	regs[4] = saved[9];
	regs[5] = saved[8];
	regs[DWARF_FP] = saved[10];
	regs[DWARF_SP] = saved[15];
	regs[DWARF_PC] = saved[16];
	unwinder->known = ALL_REGS;
	unwinder->interrupted = true;
	return END_NOT_YET;
}

SHARED enum stack_end unwind_by_cfa(struct unwinder *unwinder, const struct unwind_rule *rule,
				    void *memory)
{
	u64 *word = unwinder->words, cfa, pc;

	if (!unwinder_get(unwinder, rule->cfa_reg, &cfa))
		return END_UNSUPPORTED;
	cfa += rule->cfa_offset;
	if (rule->kind == RULE_PLT && (s16)(unwinder->regs[DWARF_PC] % 16) >= rule->cfa_addend)
		cfa += sizeof(u64);
	if (rule->flags & RULE_CFA_INDIRECT) {
		if (!read_memory(memory, word, sizeof(*word), cfa))
			return END_UNREADABLE;
		cfa = *word + rule->cfa_addend;
	}
	if (rule->flags & RULE_RA_IN_REG) {
		if (!unwinder_get(unwinder, rule->ra_reg, &pc))
			return END_UNSUPPORTED;
	} else {
		if (!read_memory(memory, word, sizeof(*word), cfa + rule->ra_offset))
			return END_UNREADABLE;
		pc = *word;
	}
	if (rule->bx_offset)
		unwinder_restore(unwinder, memory, DWARF_BX, cfa + rule->bx_offset);
	if (rule->flags & RULE_FP_FROM_FP)
		unwinder_restore(unwinder, memory, DWARF_FP,
				 unwinder->regs[DWARF_FP] + rule->fp_offset);
	else if (rule->fp_offset)
		unwinder_restore(unwinder, memory, DWARF_FP, cfa + rule->fp_offset);
	return unwinder_enter_caller(unwinder, cfa, pc);
}

SHARED enum stack_end unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule,
				  void *memory)
{
	switch (rule->kind) {
	case RULE_NONE:
	case RULE_NEW_STACK:
		return unwind_by_fp(unwinder, memory, rule->kind == RULE_NONE);
	case RULE_CFA:
	case RULE_PLT:
		return unwind_by_cfa(unwinder, rule, memory);
	case RULE_SIGNAL:
		return unwind_signal(unwinder, memory);
	case RULE_OUTERMOST:
		return END_COMPLETE;
	default:
		return END_UNSUPPORTED;
	}
}
