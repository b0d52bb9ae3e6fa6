/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * One step from a frame to its caller, for BPF and for user space. The includer first defines
 * bool read_memory(void *memory, void *to, u32 size, u64 address).
 */
#pragma once

#include "bpf/abi/unwind.h"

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
		unwinder->known |= REG_BIT(reg);
	else
		unwinder->known &= ~REG_BIT(reg);
}

SHARED enum stack_end unwinder_enter_caller(struct unwinder *unwinder, u64 sp, u64 pc)
{
	unwinder->regs[DWARF_SP] = sp;
	unwinder->regs[DWARF_PC] = SIGNS_RETURN_ADDRESSES ? pc & unwinder->address_mask : pc;
	unwinder->known &= REG_BIT(DWARF_BASE) | REG_BIT(DWARF_FP);
	unwinder->known |= REG_BIT(DWARF_SP) | REG_BIT(DWARF_PC);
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
	unwinder_enter_caller(unwinder, fp + 2 * sizeof(u64), unwinder->words[1]);
	/*
	 * Where the record can be anywhere in its frame, that stack pointer
	 * is only a lower bound.
	 */
	unwinder->known &=
		~(REG_BIT(DWARF_BASE) | (FRAME_RECORD_ENDS_FRAME ? 0 : REG_BIT(DWARF_SP)));
	return END_NOT_YET;
}

SHARED enum stack_end unwind_signal(struct unwinder *unwinder, void *memory)
{
	if (!(unwinder->known & REG_BIT(DWARF_SP)))
		return END_NO_TABLE;
	if (!read_memory(memory, unwinder->words, sizeof(unwinder->words),
			 unwinder->regs[DWARF_SP] + SIGNAL_REGS_OFFSET))
		return END_UNREADABLE;
	regs_from_signal_frame(unwinder->regs, unwinder->words);
	unwinder->known = ALL_REGS;
	unwinder->interrupted = true;
	return END_NOT_YET;
}

/* With no stack pointer, the frame pointer says where the frame saved its predecessor. */
SHARED bool unwinder_cfa_by_record(const struct unwinder *unwinder, const struct unwind_rule *rule,
				   u64 *cfa)
{
	*cfa = unwinder->regs[DWARF_FP] - rule->fp_offset;
	return !FRAME_RECORD_ENDS_FRAME && rule->cfa_reg == DWARF_SP && !rule->flags &&
	       rule->ra_offset == rule->fp_offset + 8LL && *cfa > unwinder->regs[DWARF_SP];
}

SHARED enum stack_end unwind_by_cfa(struct unwinder *unwinder, const struct unwind_rule *rule,
				    void *memory)
{
	u64 *word = unwinder->words, cfa, pc;

	if (unwinder_get(unwinder, rule->cfa_reg, &cfa))
		cfa += rule->cfa_offset;
	else if (!unwinder_cfa_by_record(unwinder, rule, &cfa))
		return rule->cfa_reg == DWARF_SP ? END_NO_TABLE : END_UNSUPPORTED;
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
	if (rule->base_offset)
		unwinder_restore(unwinder, memory, DWARF_BASE, cfa + rule->base_offset);
	if (rule->flags & RULE_FP_FROM_FP)
		unwinder_restore(unwinder, memory, DWARF_FP,
				 unwinder->regs[DWARF_FP] + rule->fp_offset);
	else if (rule->fp_offset)
		unwinder_restore(unwinder, memory, DWARF_FP, cfa + rule->fp_offset);
	return unwinder_enter_caller(unwinder, cfa, pc);
}

/* A breakpoint leaves the pc one past the trampoline's start. */
SHARED bool unwinder_at_trampoline(const struct unwinder *unwinder,
				   const struct uretprobes *uretprobes)
{
	return uretprobes->trampoline && unwinder->regs[DWARF_PC] - uretprobes->trampoline <= 1;
}

/* Goes on in the real caller, or if that is unknown, stays in the trampoline. */
SHARED void unwinder_leave_trampoline(struct unwinder *unwinder,
				      const struct uretprobes *uretprobes)
{
	u64 sp = unwinder->regs[DWARF_SP];
	u64 slack = unwinder->known & REG_BIT(DWARF_SP) ? 0 : ~sp;

	unwinder->interrupted = true;
	for (int i = 0; i < URETPROBES_MAX && uretprobes->returns[i].pc; i++) {
		if (uretprobes->returns[i].sp - sp <= slack) {
			unwinder->regs[DWARF_PC] =
				uretprobes->returns[i].pc &
				(SIGNS_RETURN_ADDRESSES ? unwinder->address_mask : ~0ULL);
			unwinder->interrupted = false;
			return;
		}
	}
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
