/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* System calls whose sys_enter a program has not seen. */
#pragma once

#include "bpf/lib/syscall.h"
#include "bpf/lib/user_regs.h"

/* At sys_exit: sigreturn leaves an older syscall's result, and a number of -1. */
static __always_inline bool syscall_is_sigreturn(struct pt_regs *regs, long result)
{
	return regs_syscall_id(regs, !load_config.raw_tracepoints) == -1 && result != -ENOSYS;
}

static __always_inline void syscall_set_kind(struct syscall *call)
{
	u64 number = call->number;

	barrier_var(number);
	call->kind = number < SYSCALLS_MAX ? syscall_filter.kinds[call->abi][number] : 0;
}

/* Fills in the syscall that a task is in now, whose kind may be 0. False if it is in none. */
static __always_inline bool syscall_of_task(struct syscall *call, struct task_struct *task)
{
	struct pt_regs *regs;
	s32 id;

	if (KREAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER) || !KREAD(task, stack))
		return false;
	regs = (void *)address_of((void *)user_regs_address(task));
	id = regs_syscall_id(regs, false);
	if (id < 0 || !regs_await_result(regs))
		return false;
	call->task = task;
	call->number = syscall_id_number(id);
	call->abi = regs_syscall_abi(regs, false, task);
	syscall_set_kind(call);
	regs_syscall_args(regs, false, call->abi, call->args);
	return true;
}
