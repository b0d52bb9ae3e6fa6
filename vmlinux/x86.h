/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define PAGE_SHIFT 12
#define TS_COMPAT 0x2 /* in thread_info.status, during a 32-bit system call */
#define X32_SYSCALL_BIT 0x40000000
#define USER32_CS 0x23
#define O_DIRECT 040000

struct pt_regs {
	unsigned long bp;
	unsigned long bx;
	unsigned long r10;
	unsigned long r9;
	unsigned long r8;
	unsigned long ax;
	unsigned long cx;
	unsigned long dx;
	unsigned long si;
	unsigned long di;
	unsigned long orig_ax;
};

struct thread_info {
	__u32 status;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct___arch {
	struct thread_info thread_info;
	struct thread_struct thread;
};

/* The registers in the order of struct pt_regs, which is ABI. */
#define SAVED_REGS                                                                                 \
	__u64 r15_to_r12[4], bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs, flags, \
		sp, ss
