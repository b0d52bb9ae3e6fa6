/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The step (bpf/abi/vm.h) over code that an interpreter has compiled. It has no unwind table, so a
 * rule is believed only if it leads back to the interpreter.
 */
#pragma once

#include "bpf/abi/interpreter.h"
#include "bpf/abi/unwind_step.h"
#include "bpf/abi/vm.h"

#define JIT_PUSHED_WORDS_MAX 10
#define JIT_FRAME_SIZE_MAX 4096
#define JIT_REGION_SIZE (128 << 20)

SHARED bool returns_to_interpreter(const struct interpreter_jit *jit, struct unwinder *unwinder,
				   void *stack, u64 slot)
{
	return read_memory(stack, unwinder->words, sizeof(u64), slot) &&
	       unwinder->words[0] - jit->file_start < jit->file_end - jit->file_start;
}

/* Whether the frame pointer is this frame's, and compiled code has called it. */
SHARED bool returns_to_compiled_code(const struct interpreter_jit *jit, struct unwinder *unwinder,
				     void *stack)
{
	u64 fp = unwinder->regs[DWARF_FP];

	unwinder->words[0] = 0;
	return fp - unwinder->regs[DWARF_SP] < JIT_FRAME_SIZE_MAX &&
	       !returns_to_interpreter(jit, unwinder, stack, fp + sizeof(u64)) &&
	       unwinder->words[0] - unwinder->regs[DWARF_PC] + JIT_REGION_SIZE <
		       2 * JIT_REGION_SIZE;
}

SHARED enum vm_frame interpreter_jit_step(struct vm_unwind *vm, struct unwinder *unwinder,
					  struct unwind_rule *rule, void *stack, void *heap)
{
	const struct interpreter_jit *jit = &vm->info.layout.interpreter;
	u64 slot;

	if (vm->info.code_end && !vm_has_code_at(&vm->info, unwinder_address(unwinder)))
		return VM_FRAME_OTHER;
	/* The rule that it came with follows the frame pointer. */
	if (jit->keeps_fp || (jit->may_keep_fp && returns_to_compiled_code(jit, unwinder, stack)))
		return VM_FRAME_KEPT;
	if (jit->rule.kind != RULE_CFA || !unwinder_get(unwinder, jit->rule.cfa_reg, &slot))
		return VM_FRAME_OTHER;
	slot += jit->rule.cfa_offset + jit->rule.ra_offset;
	for (u32 pushed = 0; pushed <= JIT_PUSHED_WORDS_MAX * sizeof(u64); pushed += sizeof(u64)) {
		if (returns_to_interpreter(jit, unwinder, stack, slot + pushed)) {
			if (slot + pushed != unwinder->regs[DWARF_FP] + sizeof(u64) ||
			    !jit->pushes) {
				*rule = jit->rule;
				rule->cfa_offset += pushed;
			}
			return VM_FRAME_KEPT;
		}
		if (!jit->pushes)
			break;
	}
	return VM_FRAME_OTHER;
}
