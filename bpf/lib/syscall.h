/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The system call in progress, in every ABI. A program on sys_enter or sys_exit runs for each
 * syscall on the host, so syscall_select() comes first in it. Prefer sys_exit alone: the arguments
 * are still in place there, and the kernel has paged in the strings that they point to.
 */
#pragma once

#include "bpf/lib/regs.h"
#include "bpf/abi/errno.h"
#include "bpf/lib/task.h"

const volatile struct syscall_filter syscall_filter SEC(".rodata.syscalls");

struct syscall {
	struct task_struct *task;
	enum syscall_abi abi;
	u32 number; /* without x32's bit */
	u32 kind;
	u64 args[6];
};

static __always_inline u32 syscall_number(struct pt_regs *regs)
{
	return syscall_id_number(regs_syscall_id(regs, !load_config.raw_tracepoints));
}

/* Fills in all but `kind` and `args`. */
static __always_inline void syscall_identify(struct syscall *call, struct pt_regs *regs)
{
	struct task_struct *task = current_task();

	call->task = task;
	call->number = syscall_number(regs);
	call->abi = regs_syscall_abi(regs, !load_config.raw_tracepoints, task);
}

/* Fills in all but `args`, if the syscall is one that the loader selected. */
static __always_inline bool syscall_select(struct syscall *call, struct pt_regs *regs)
{
	u64 number = syscall_number(regs);

	barrier_var(number);
	if (number >= SYSCALLS_MAX || !syscall_filter.in_any_abi[number])
		return false;
	syscall_identify(call, regs);
	call->kind = syscall_filter.kinds[call->abi][number];
	return call->kind;
}

static __always_inline void syscall_read_args(struct syscall *call, struct pt_regs *regs)
{
	regs_syscall_args(regs, !load_config.raw_tracepoints, call->abi, call->args);
}

/* The offset of a read or write, which takes two 32-bit registers. `index` is a constant. */
static __always_inline u64 syscall_wide_arg(const struct syscall *call, int index)
{
	if (call->abi != ABI_COMPAT)
		return call->args[index];
	if (compat_syscall_pads_offset(call->number))
		return call->args[index + 1] | call->args[index + 2] << 32;
	return call->args[index] | call->args[index + 1] << 32;
}

/* Also true of NULL. */
static __always_inline bool is_empty_user_string(u64 address)
{
	char first = 0;

	bpf_probe_read_user(&first, 1, (void *)address);
	return !first;
}

/* The errno of sys_exit's result, or 0. */
static __always_inline int syscall_error(long result)
{
	return (u64)result >= (u64)-ERRNO_MAX ? (int)-result : 0;
}
