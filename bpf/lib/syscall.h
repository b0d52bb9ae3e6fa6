/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The system call in progress, in every ABI. A program on sys_enter or sys_exit runs for each call
 * on the host, so syscall_select() comes first in it. Prefer sys_exit alone: the arguments are
 * still in place there, and the kernel has paged in the strings that they point to.
 */
#pragma once

#include "bpf/lib/shared/syscall.h"
#include "bpf/lib/task.h"

#define ERRNO_MAX 4095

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
	return (u32)regs->orig_ax & ~X32_SYSCALL_BIT;
}

/* Fills in all but `kind` and `args`. */
static __always_inline void syscall_identify(struct syscall *call, struct pt_regs *regs)
{
	struct task_struct *task = current_task();

	call->task = task;
	call->number = syscall_number(regs);
	if (KREAD((struct task_struct___arch *)task, thread_info.status) & TS_COMPAT)
		call->abi = ABI_COMPAT;
	else
		call->abi = regs->orig_ax & X32_SYSCALL_BIT ? ABI_X32 : ABI_NATIVE;
}

/* Fills in all but `args`, if the call is one that the loader selected. */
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

/* Without the barrier, two branches' loads fold into one that the verifier refuses. */
#define REGISTER(regs, name)               \
	({                                 \
		u64 value_ = (regs)->name; \
		barrier_var(value_);       \
		value_;                    \
	})

static __always_inline void syscall_read_args(struct syscall *call, struct pt_regs *regs)
{
	if (call->abi == ABI_COMPAT) {
		call->args[0] = (u32)REGISTER(regs, bx);
		call->args[1] = (u32)REGISTER(regs, cx);
		call->args[2] = (u32)REGISTER(regs, dx);
		call->args[3] = (u32)REGISTER(regs, si);
		call->args[4] = (u32)REGISTER(regs, di);
		call->args[5] = (u32)REGISTER(regs, bp);
	} else {
		call->args[0] = REGISTER(regs, di);
		call->args[1] = REGISTER(regs, si);
		call->args[2] = REGISTER(regs, dx);
		call->args[3] = REGISTER(regs, r10);
		call->args[4] = REGISTER(regs, r8);
		call->args[5] = REGISTER(regs, r9);
	}
}

/* A 64-bit argument, which takes two registers in the 32-bit ABI. `index` is a constant. */
static __always_inline u64 syscall_wide_arg(const struct syscall *call, int index)
{
	return call->args[index] | (call->abi == ABI_COMPAT ? call->args[index + 1] << 32 : 0);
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
