/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Where a task saved its registers when it entered the kernel. */
#pragma once

#include "bpf/lib/regs.h"

static __always_inline u64 kernel_stack_size(struct task_struct *task)
{
	struct task_struct___vmap_stack *mapped = (void *)task;
	u64 size = bpf_core_field_exists(mapped->stack_vm_area)
			   ? BPF_CORE_READ(mapped, stack_vm_area, size)
			   : 0;

	/* The area has a guard page. */
	return size ? size - (1 << PAGE_SHIFT) : KERNEL_STACK_SIZE;
}

static __always_inline u64 user_regs_address(struct task_struct *task)
{
	if (load_config.typed_tasks)
		return (u64)bpf_task_pt_regs(task);
	return (u64)BPF_CORE_READ(task, stack) + kernel_stack_size(task) -
	       load_config.stack_padding - bpf_core_type_size(struct pt_regs);
}
