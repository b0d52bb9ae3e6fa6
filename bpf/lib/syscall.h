/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The number and arguments of the system call in progress, for every ABI. */
#pragma once

#include "bpf/lib/shared/syscall.h"
#include "bpf/lib/task.h"

static __always_inline long syscall_number(struct pt_regs *regs)
{
	return regs->orig_ax;
}

static __always_inline enum syscall_abi syscall_abi(struct task_struct *task, struct pt_regs *regs)
{
	if (KREAD((struct task_struct___arch *)task, thread_info.status) & TS_COMPAT)
		return ABI_COMPAT;
	return syscall_number(regs) & X32_SYSCALL_BIT ? ABI_X32 : ABI_NATIVE;
}

/* One of the first three arguments. They are still in place when the call returns. */
static __always_inline u64 syscall_arg(struct pt_regs *regs, enum syscall_abi abi, int index)
{
	if (abi == ABI_COMPAT)
		return (u32)(index == 0	  ? BPF_CORE_READ(regs, bx)
			     : index == 1 ? BPF_CORE_READ(regs, cx)
					  : BPF_CORE_READ(regs, dx));
	return index == 0   ? BPF_CORE_READ(regs, di)
	       : index == 1 ? BPF_CORE_READ(regs, si)
			    : BPF_CORE_READ(regs, dx);
}

/* `numbers` holds one call's number in each ABI. */
static __always_inline bool syscall_is(struct pt_regs *regs, enum syscall_abi abi,
				       const volatile s32 numbers[ABI_COUNT])
{
	s32 native = numbers[ABI_NATIVE], compat = numbers[ABI_COMPAT], x32 = numbers[ABI_X32];

	return (s32)syscall_number(regs) == (abi == ABI_NATIVE	 ? native
					     : abi == ABI_COMPAT ? compat
								 : x32);
}
