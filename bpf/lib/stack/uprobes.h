/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Undoes what any tracer's uprobes have done to a task: a probed instruction runs from a copy in
 * the mapping [uprobes], and a probed return leads to a trampoline there.
 */
#pragma once

#include "bpf/lib/stack/capture.h"

#define INSTRUCTION_SIZE_MAX 15

static __always_inline bool kernel_has_uprobes(void)
{
	return bpf_core_field_exists(((struct task_struct___uprobes *)0)->utask);
}

/* NULL if it is plain that there is nothing to undo. */
static __always_inline struct uprobe_task *task_uprobes(struct task_struct *task, bool typed)
{
	struct task_struct___uprobes *probed = (void *)task;

	if (!kernel_has_uprobes())
		return NULL;
	if (typed && load_config.typed_tasks &&
	    (!probed->utask || (!probed->utask->active_uprobe && !probed->utask->return_instances)))
		return NULL;
	return BPF_CORE_READ(probed, utask);
}

/* Corrects the pc in `copy`, and fills in its uretprobes. */
GLOBAL int read_uprobes(u32 slot, u64 address)
{
	struct capture *capture = capture_at(slot);
	struct uprobe_task *utask = (void *)address;
	struct mm_struct___uprobes *mm;
	struct return_instance *call;
	struct uretprobes *uretprobes;
	u64 within;

	if (!kernel_has_uprobes() || !capture)
		return 0;
	within = capture->copy.regs[DWARF_PC] - BPF_CORE_READ(utask, xol_vaddr);
	if (within <= INSTRUCTION_SIZE_MAX && BPF_CORE_READ(utask, active_uprobe))
		capture->copy.regs[DWARF_PC] = BPF_CORE_READ(utask, vaddr) + within;
	call = BPF_CORE_READ(utask, return_instances);
	if (!call)
		return 0;
	mm = (void *)capture->search.mm;
	uretprobes = &capture->copy.uretprobes;
	uretprobes->trampoline = BPF_CORE_READ(mm, uprobes_state.xol_area, vaddr);
#pragma nounroll
	for (int i = 0; i < URETPROBES_MAX; i++) {
		uretprobes->returns[i].pc = 0;
		if (!call)
			break;
		uretprobes->returns[i].pc = BPF_CORE_READ(call, orig_ret_vaddr);
		uretprobes->returns[i].sp = BPF_CORE_READ(call, stack) + CALL_PUSHES;
		call = BPF_CORE_READ(call, next);
	}
	return 0;
}
