/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Include regs.h, not this. regs_x86.h explains each name. */
#pragma once

#define REGS_ARG(regs, index) ((regs)->x[index])
#define REGS_RESULT(regs) ((regs)->x[0])

#define KERNEL_STACK_SIZE (16 << 10)
#define EXCEPTION_LEVEL_MASK 0xf

#define RT_SIGRETURN 139
#define TRAMPOLINE_SIZE 8
#define ARM_PREAD64 180
#define ARM_PWRITE64 181

/* A probe comes before the instruction that signs the link register. */
static __always_inline u64 kernel_caller(const struct saved_regs *regs)
{
	return regs->x[DWARF_LR];
}

static __always_inline void
regs_by_dwarf_number(u64 regs[DWARF_REGS], const struct saved_regs *saved, struct pt_regs *source)
{
	__builtin_memcpy(regs, saved, DWARF_REGS * sizeof(u64));
	/*
	 * The signal trampoline ends with its call, so the next instruction is another function's.
	 * Interrupts come before the kernel notes the call, and the call restores x8 before the pc.
	 */
	if (BPF_CORE_READ(source, syscallno) == RT_SIGRETURN ||
	    (saved->x[8] == RT_SIGRETURN && regs[DWARF_PC] == regs[DWARF_LR] + TRAMPOLINE_SIZE))
		regs[DWARF_PC] -= INSTRUCTION_ALIGNMENT;
}

static __always_inline bool regs_in_user_mode(const struct saved_regs *saved)
{
	return !(saved->pstate & EXCEPTION_LEVEL_MASK);
}

static __always_inline bool runs_32_bit_code(const struct saved_regs *saved)
{
	return saved->pstate & PSR_MODE32_BIT;
}

/* As of the task's last context switch, which is stale only just after an exec. */
static __always_inline u64 task_thread_pointer(struct task_struct *task, bool typed)
{
	return KREAD_IF(typed, (struct task_struct___arch *)task, thread.uw.tp_value);
}

static __always_inline s32 regs_syscall_id(struct pt_regs *regs, bool typed)
{
	return REGISTER(regs, typed, syscallno);
}

static __always_inline u32 syscall_id_number(s32 id)
{
	return id;
}

/* The result replaces the first argument, so one that equals it goes unnoticed. */
static __always_inline bool regs_await_result(struct pt_regs *regs)
{
	return BPF_CORE_READ(regs, regs[0]) == BPF_CORE_READ(regs, orig_x0);
}

static __always_inline enum syscall_abi regs_syscall_abi(struct pt_regs *regs, bool typed,
							 struct task_struct *task)
{
	return REGISTER(regs, typed, pstate) & PSR_MODE32_BIT ? ABI_COMPAT : ABI_NATIVE;
}

static __always_inline void regs_syscall_args(struct pt_regs *regs, bool typed,
					      enum syscall_abi abi, u64 args[6])
{
	u64 mask = abi == ABI_COMPAT ? ~0U : ~0ULL;

	args[0] = REGISTER(regs, typed, orig_x0) & mask;
	args[1] = REGISTER(regs, typed, regs[1]) & mask;
	args[2] = REGISTER(regs, typed, regs[2]) & mask;
	args[3] = REGISTER(regs, typed, regs[3]) & mask;
	args[4] = REGISTER(regs, typed, regs[4]) & mask;
	args[5] = REGISTER(regs, typed, regs[5]) & mask;
}

static __always_inline bool compat_syscall_pads_offset(u32 number)
{
	return number == ARM_PREAD64 || number == ARM_PWRITE64;
}
