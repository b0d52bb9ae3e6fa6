/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Include regs.h, not this. */
#pragma once

#define REGS_ARG(regs, index) ((regs)->REGS_ARG_##index)
#define REGS_ARG_0 di
#define REGS_ARG_1 si
#define REGS_ARG_2 dx
#define REGS_ARG_3 cx
#define REGS_ARG_4 r8
#define REGS_ARG_5 r9
#define REGS_RESULT(regs) ((regs)->ax)

#define KERNEL_STACK_SIZE (16 << 10)
#define PRIVILEGE_LEVEL_MASK 0x3

/* The return address, at the entry of a kernel function. */
static __always_inline u64 kernel_caller(const struct saved_regs *regs)
{
	u64 address;

	bpf_probe_read_kernel(&address, sizeof(address), (void *)regs->sp);
	return address;
}

/* `saved` is a copy of `source`. */
static __always_inline void
regs_by_dwarf_number(u64 regs[DWARF_REGS], const struct saved_regs *saved, struct pt_regs *source)
{
	regs[0] = saved->ax;
	regs[1] = saved->dx;
	regs[2] = saved->cx;
	regs[DWARF_BASE] = saved->bx;
	regs[4] = saved->si;
	regs[5] = saved->di;
	regs[DWARF_FP] = saved->bp;
	regs[DWARF_SP] = saved->sp;
	regs[8] = saved->r8;
	regs[9] = saved->r9;
	regs[10] = saved->r10;
	regs[11] = saved->r11;
	for (int i = 0; i < 4; i++)
		regs[15 - i] = saved->r15_to_r12[i];
	regs[DWARF_PC] = saved->ip;
}

static __always_inline bool regs_in_user_mode(const struct saved_regs *saved)
{
	return saved->cs & PRIVILEGE_LEVEL_MASK;
}

static __always_inline bool runs_32_bit_code(const struct saved_regs *saved)
{
	return (u16)saved->cs == USER32_CS;
}

static __always_inline u64 task_thread_pointer(struct task_struct *task, bool typed)
{
	return KREAD_IF(typed, (struct task_struct___arch *)task, thread.fsbase);
}

/* -1 outside a call, and after sigreturn. */
static __always_inline s32 regs_syscall_id(struct pt_regs *regs, bool typed)
{
	return REGISTER(regs, typed, orig_ax);
}

static __always_inline u32 syscall_id_number(s32 id)
{
	return id & ~X32_SYSCALL_BIT;
}

/* The kernel enters a call with this result. */
static __always_inline bool regs_await_result(struct pt_regs *regs)
{
	return (s64)BPF_CORE_READ(regs, ax) == -ENOSYS;
}

static __always_inline enum syscall_abi regs_syscall_abi(struct pt_regs *regs, bool typed,
							 struct task_struct *task)
{
	if (KREAD((struct task_struct___arch *)task, thread_info.status) & TS_COMPAT)
		return ABI_COMPAT;
	return regs_syscall_id(regs, typed) & X32_SYSCALL_BIT ? ABI_X32 : ABI_NATIVE;
}

static __always_inline void regs_syscall_args(struct pt_regs *regs, bool typed,
					      enum syscall_abi abi, u64 args[6])
{
	if (abi == ABI_COMPAT) {
		args[0] = (u32)REGISTER(regs, typed, bx);
		args[1] = (u32)REGISTER(regs, typed, cx);
		args[2] = (u32)REGISTER(regs, typed, dx);
		args[3] = (u32)REGISTER(regs, typed, si);
		args[4] = (u32)REGISTER(regs, typed, di);
		args[5] = (u32)REGISTER(regs, typed, bp);
	} else {
		args[0] = REGISTER(regs, typed, di);
		args[1] = REGISTER(regs, typed, si);
		args[2] = REGISTER(regs, typed, dx);
		args[3] = REGISTER(regs, typed, r10);
		args[4] = REGISTER(regs, typed, r8);
		args[5] = REGISTER(regs, typed, r9);
	}
}

/* Whether this 32-bit read or write leaves a register unused before its offset. */
static __always_inline bool compat_syscall_pads_offset(u32 number)
{
	return false;
}
