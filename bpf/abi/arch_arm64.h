/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* arch_x86.h explains each name. */
#pragma once

#include "bpf/abi/types.h"

#define ELF_MACHINE 183
#define MULTIARCH "aarch64-linux-gnu"
#define MUSL_ARCH "aarch64"
#define INSTRUCTION_ALIGNMENT 4

#define ABI_NAMES "aarch64", "arm"
#define COMPAT_ALIGNS_PAIRS true
#define KERNEL_O_LARGEFILE 0400000

#define IPI_TRACEPOINTS(each) each(ipi)
#define TIMER_IS_A_DEVICE true

enum {
	DWARF_BASE = 19,
	DWARF_FP = 29,
	DWARF_LR = 30,
	DWARF_SP = 31,
	DWARF_PC = 32,
	DWARF_REGS
};

/* GCC saves registers at the far end of a frame, however large. */
typedef s32 frame_offset;

#define FRAME_RECORD_ENDS_FRAME false
#define CALL_PUSHES 0
#define SIGNS_RETURN_ADDRESSES true
/* libc's record of a thread ends at the thread pointer. */
#define THREAD_POINTER_SLACK 4096

/* Past a siginfo, the start of a ucontext, and the fault's address. */
#define SIGNAL_REGS_OFFSET (128 + 176 + 8)

SHARED void regs_from_signal_frame(u64 regs[DWARF_REGS], const u64 saved[DWARF_REGS])
{
	__builtin_memcpy(regs, saved, DWARF_REGS * sizeof(u64));
}
