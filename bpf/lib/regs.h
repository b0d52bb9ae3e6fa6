/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Registers, by what they mean. A probe's or a perf event's context is a struct saved_regs, and
 * REGS_ARG(regs, 0 to 5), REGS_RESULT(regs) and regs->sp read it on any architecture.
 */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/abi/arch.h"
#include "bpf/abi/syscall.h"

#include <asm-generic/errno.h>

/*
 * A field of a tracepoint's struct pt_regs, or with `typed` false, of one that is known only by its
 * address. Without the barrier, two branches' loads fold into one that the verifier refuses.
 */
#define REGISTER(regs, typed, name)                                              \
	({                                                                       \
		u64 value_ = (typed) ? (regs)->name : BPF_CORE_READ(regs, name); \
		barrier_var(value_);                                             \
		value_;                                                          \
	})

#if defined(__TARGET_ARCH_x86)
#include "bpf/lib/regs_x86.h"
#else
#include "bpf/lib/regs_arm64.h"
#endif
