/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Unwinds the current task's native frames in the kernel, by table or by frame pointer.
 *
 * For each frame: find the mapping that has the address (mapping_cache.h, else vma.h), find the
 * rule for that offset in its file (table.h), and apply the rule to get the caller's registers
 * (unwind_step.h). Without a rule, the step follows the frame pointer. A frame is kept as a file
 * and an offset, which are the same in every process. `user.end` says why the unwinding stopped.
 */
#pragma once

#include "bpf/lib/stack/stack_cache.h"
#include "bpf/lib/stack/vm.h"

#include "bpf/abi/unwind_step.h"

#if KERNEL_UNWIND
#include "bpf/lib/stack/table.h"
#else
#define find_rule(capture, slot, offset) ((void)0)
#endif

GLOBAL int step_to_caller(u32 slot)
{
	struct capture *capture = capture_at(slot);
	u64 fp;

	if (!capture)
		return false;
	fp = capture->unwinder.regs[DWARF_FP];
	capture->user.end = unwind_step(&capture->unwinder, &capture->rule, &capture->window);
	if (*(volatile u32 *)&capture->user.end != END_NOT_YET)
		return false;
	trail_add_step(capture, fp);
	return true;
}

GLOBAL int leave_trampoline(u32 slot)
{
	struct capture *capture = capture_at(slot);

	if (capture)
		unwinder_leave_trampoline(&capture->unwinder, &capture->copy.uretprobes);
	return 0;
}

/* Makes it `mapping` again, if the unwinder has been in it lately. */
GLOBAL int revisit_mapping(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);

	/* A VM's code is in several mappings, which one stack goes to and fro between. */
	if (capture && capture->has_vm && vm_has_code_at(&capture->vm.info, address)) {
		capture->mapping =
			(struct mapping){ capture->vm.info.code_start, capture->vm.info.code_end,
					  capture->vm.info.code_start, FILE_ANONYMOUS };
		capture->info.vm = RUNTIME_NONE;
		return true;
	}
	return capture && mapping_cache_find(capture, slot, address);
}

/* For an address that is not executable, where a table's rule has led. */
GLOBAL int enter_protected_code(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);

	if (!capture || !capture->depth || capture->rule.kind == RULE_NONE ||
	    !capture->unwinder.regs[DWARF_PC] || !find_vm(slot) || !capture->vm.info.protects_code)
		return false;
	capture->mapping = (struct mapping){ address, address + 1, address, FILE_ANONYMOUS };
	capture->info.vm = RUNTIME_NONE;
	return true;
}

static __always_inline bool enter_mapping(struct capture *capture, u32 slot, u64 address)
{
	struct vm_area_struct *vma;

	if (mapping_has(&capture->mapping, address) || revisit_mapping(slot, address))
		return true;
	vma = vma_at(capture, slot, address);
	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return enter_protected_code(slot, address);
	describe_vma(slot);
	mapping_cache_add(capture);
	return true;
}

static __always_inline int end_unwind(struct capture *capture, enum stack_end end)
{
	capture->user.end = end;
	return false;
}

GLOBAL int unwind_frame(u32 slot)
{
	struct capture *capture = capture_at(slot);
	enum stack_end end = END_NOT_YET;
	struct raw_frame *frame;
	u64 address, offset;

	if (!capture)
		return false;
	if (unwinder_at_trampoline(&capture->unwinder, &capture->copy.uretprobes))
		leave_trampoline(slot);
	address = unwinder_address(&capture->unwinder);
	if (!enter_mapping(capture, slot, address))
		return end_unwind(capture, address_end(&capture->rule, capture->user.nr_frames));
	offset = address - capture->mapping.start + capture->mapping.offset;
	capture->rule.kind = RULE_NONE;
	if (capture->mapping.file == FILE_ANONYMOUS) {
		capture->has_jit = true;
	} else if (capture->mapping.file == FILE_UPROBES) {
		end = END_NO_TABLE;
	} else if (stacks.mode != UNWIND_FP) {
		if (capture->info.ready)
			find_rule(capture, slot, offset);
		else
			end = END_TABLE_PENDING;
	}
	frame = capture->depth++ < stacks.depth
			? next_frame(capture, FRAMES_PER_DEPTH * stacks.depth)
			: NULL;
	if (!frame)
		return end_unwind(capture, END_DEPTH);
	add_frame(capture, frame, capture->mapping.file,
		  offset + frame_adjustment(&capture->unwinder, &capture->rule),
		  capture->unwinder.regs[DWARF_SP]);
	if (end != END_NOT_YET)
		return end_unwind(capture, end);
	if (may_be_vm_frame(capture) && !offer_frame_to_vm(slot))
		return capture->user.end == END_NOT_YET;
	return step_to_caller(slot);
}

DEFINE_LOOP(unwind_frames, unwind_frame, stacks.depth + 1)
