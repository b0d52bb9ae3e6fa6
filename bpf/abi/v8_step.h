/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * V8's step (vm.h), for BPF and for user space. The includer first defines read_memory().
 *
 * All of V8's code keeps a frame pointer, and has no unwind table. A JavaScript frame has a context
 * and a function just below that pointer, where any other has a number. An interpreted function's
 * address is in a builtin, which is code in V8's file.
 */
#pragma once

#include "bpf/abi/vm.h"

#define V8_FP_CONTEXT (-8)
#define V8_FP_FUNCTION (-16)
#define V8_FP_BYTECODE (-32)
/* No caller's value of it is ever known, so it can carry a word from one step to the next. */
#define V8_SPARE_REG 0

/* Where the interrupted code would return to if it had no frame, or 0. It may well be stale. */
SHARED u64 v8_return_address(const struct unwinder *unwinder, u64 *word, void *stack, void *heap)
{
#ifdef __TARGET_ARCH_arm64
	return unwinder->regs[DWARF_LR] & unwinder->address_mask;
#else
	const u8 *before = (const u8 *)word;
	u64 sp = unwinder->regs[DWARF_SP], address;

	if (!read_memory(stack, word, sizeof(*word), sp) ||
	    (*word == unwinder->regs[DWARF_FP] &&
	     !read_memory(stack, word, sizeof(*word), sp + sizeof(*word))))
		return 0;
	address = *word;
	/* Any other word would make each sample a new stack. These are the calls that V8 writes. */
	if (!(address >> 32) || !read_memory(heap, word, sizeof(*word), address - sizeof(*word)))
		return 0;
	return before[3] == 0xe8 || (before[6] == 0xff && before[7] >> 3 == 0x1a) ||
			       (before[5] == 0xff && before[6] == 0x55) ||
			       (before[2] == 0xff && before[3] == 0x95)
		       ? address
		       : 0;
#endif
}

/* In a prologue, what is below the stack pointer is left from an earlier call. */
SHARED bool v8_frame_is_built(const struct unwinder *unwinder)
{
	return unwinder->regs[DWARF_FP] + V8_FP_FUNCTION >= unwinder->regs[DWARF_SP];
}

/* Leaves the function in `word`. */
SHARED bool v8_is_javascript_frame(const struct unwinder *unwinder, u64 *word, void *stack)
{
	u64 fp = unwinder->regs[DWARF_FP];

	return v8_frame_is_built(unwinder) &&
	       read_memory(stack, word, sizeof(*word), fp + V8_FP_CONTEXT) && v8_is_object(*word) &&
	       read_memory(stack, word, sizeof(*word), fp + V8_FP_FUNCTION) && v8_is_object(*word);
}

/* A closure is young and soon moves. What it shares with others of its function seldom does. */
SHARED u64 v8_identify_function(struct v8_scratch *scratch, const struct v8_layout *layout,
				void *heap)
{
	if (!read_memory(heap, &scratch->word, sizeof(scratch->word),
			 scratch->word - V8_TAG + layout->function_shared) ||
	    !v8_is_object(scratch->word) ||
	    !read_memory(heap, &scratch->shared, sizeof(scratch->shared),
			 scratch->word - V8_TAG + layout->shared_name))
		return V8_UNKNOWN_FUNCTION;
	return v8_function_id(scratch->word, &scratch->shared);
}

/* The builtin stays a native frame, and the next step is to the function whose frame it runs in. */
SHARED enum vm_frame v8_leave_builtin(struct unwinder *unwinder, u64 return_address)
{
	unwinder->regs[V8_SPARE_REG] = return_address;
	unwinder->regs[DWARF_PC]++;
	unwinder->interrupted = false;
	return VM_FRAME_LEFT;
}

SHARED enum vm_frame v8_step(struct vm_unwind *vm, struct unwinder *unwinder,
			     struct unwind_rule *rule, void *stack, void *heap)
{
	struct v8_scratch *scratch = &vm->scratch.v8;
	u64 return_address = 0;

	if (rule->kind != RULE_NONE || !(unwinder->known & REG_BIT(DWARF_FP)))
		return VM_FRAME_OTHER;
	if (unwinder->interrupted)
		return_address = v8_return_address(unwinder, &scratch->word, stack, heap);
	else if (unwinder->known & REG_BIT(V8_SPARE_REG))
		return_address = unwinder->regs[V8_SPARE_REG];
	if (v8_is_javascript_frame(unwinder, &scratch->word, stack)) {
		if (unwinder->interrupted && vm->in_file)
			return v8_leave_builtin(unwinder, return_address);
		vm->words[0] = v8_identify_function(scratch, &vm->info.layout.v8, heap);
	} else if (!unwinder->interrupted || vm->in_file ||
		   (v8_frame_is_built(unwinder) && !return_address)) {
		return VM_FRAME_OTHER;
	}
	vm->words[1] = return_address | (unwinder->interrupted ? V8_INTERRUPTED : 0);
	return VM_FRAME_KEPT;
}
