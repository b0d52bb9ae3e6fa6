/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* 4, 16 or 64 KiB, as the loader says. */
#pragma once

#define PAGE_SHIFT (load_config.page_shift)
#define PSR_MODE32_BIT 0x10
#define O_DIRECT 0200000

/* For libbpf's PT_REGS macros. */
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp;
	__u64 pc;
};

struct pt_regs {
	__u64 regs[31];
	__u64 pstate;
	__u64 orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arch {
	struct thread_struct thread;
};

/* The registers in the order of struct pt_regs, which is ABI. */
#define SAVED_REGS __u64 x[31], sp, ip, pstate
