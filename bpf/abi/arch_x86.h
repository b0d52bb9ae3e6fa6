/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

#define ELF_MACHINE 62
#define MULTIARCH "x86_64-linux-gnu"
#define MUSL_ARCH "x86_64"
#define INSTRUCTION_ALIGNMENT 1

/* By enum syscall_abi. */
#define ABI_NAMES "x86_64", "i386", "x32"
/* Whether a 32-bit call's 64-bit argument starts at an even register. */
#define COMPAT_ALIGNS_PAIRS false
#define KERNEL_O_LARGEFILE 0100000

/*
 * The tracepoints around calls from other CPUs, and whether the CPU's
 * timer has a device handler.
 */
#define IPI_TRACEPOINTS(each) each(irq_work) each(call_function) each(call_function_single)
#define TIMER_IS_A_DEVICE false

/* DWARF's register numbers. */
enum {
	DWARF_BASE = 3, /* a saved register that some frames are found by */
	DWARF_FP = 6,
	DWARF_SP = 7,
	DWARF_PC = 16,
	DWARF_REGS
};

/* From the CFA to a saved register. */
typedef s16 frame_offset;

/* Whether the caller's stack pointer is just past the saved frame pointer and return address. */
#define FRAME_RECORD_ENDS_FRAME true
/* What a call adds to the stack. */
#define CALL_PUSHES 8
#define SIGNS_RETURN_ADDRESSES false
/* How far below the thread pointer pthread_self() may be. */
#define THREAD_POINTER_SLACK 0

/* From a signal trampoline's stack pointer to the interrupted registers. */
#define SIGNAL_REGS_OFFSET 40

/* They are saved as r8 to r15, di, si, bp, bx, dx, ax, cx, sp, ip. */
SHARED void regs_from_signal_frame(u64 regs[DWARF_REGS], const u64 saved[DWARF_REGS])
{
	for (int i = 0; i < 8; i++)
		regs[8 + i] = saved[i];
	regs[0] = saved[13];
	regs[1] = saved[12];
	regs[2] = saved[14];
	regs[DWARF_BASE] = saved[11];
	regs[4] = saved[9];
	regs[5] = saved[8];
	regs[DWARF_FP] = saved[10];
	regs[DWARF_SP] = saved[15];
	regs[DWARF_PC] = saved[16];
}
