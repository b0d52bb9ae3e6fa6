/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* System calls whose sys_enter a program has not seen. */
#pragma once

#include "bpf/lib/syscall.h"
#include "bpf/lib/user_regs.h"

#define ENOSYS 38

/* At sys_exit: sigreturn leaves an older call's result, and a number of -1. */
static __always_inline bool syscall_is_sigreturn(struct pt_regs *regs, long result)
{
	return (s32)regs->orig_ax == -1 && result != -ENOSYS;
}

static __always_inline void syscall_set_kind(struct syscall *call)
{
	u64 number = call->number;

	barrier_var(number);
	call->kind = number < SYSCALLS_MAX ? syscall_filter.kinds[call->abi][number] : 0;
}

/* Fills in the call that a task is in now, whose kind may be 0. False if it is in none. */
static __always_inline bool syscall_of_task(struct syscall *call, struct task_struct *task)
{
	struct saved_regs saved;
	struct pt_regs *regs = (void *)&saved;

	if (KREAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER) ||
	    bpf_probe_read_kernel(&saved, sizeof(saved), (void *)user_regs_address(task)))
		return false;
	/* The kernel enters a call with this result, and anything else with a number of -1. */
	if ((s64)saved.ax != -ENOSYS || (s32)saved.orig_ax < 0)
		return false;
	call->task = task;
	call->number = syscall_number(regs);
	if (KREAD((struct task_struct___arch *)task, thread_info.status) & TS_COMPAT)
		call->abi = ABI_COMPAT;
	else
		call->abi = saved.orig_ax & X32_SYSCALL_BIT ? ABI_X32 : ABI_NATIVE;
	syscall_set_kind(call);
	syscall_read_args(call, regs);
	return true;
}
