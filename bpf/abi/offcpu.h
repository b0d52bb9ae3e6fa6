/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

/* Shorter waits are sampled: one stack stands for this much of a thread's short waits. */
#define SHORT_WAIT_NS NS_PER_MS

struct offcpu_config {
	u64 min_ns, max_ns;
	u32 state_mask;
	bool by_state;
	bool user_threads, kernel_threads;
	bool exact;
	/* the kernel has no tracepoint on the way back, so stacks are taken at switch-out */
	bool early;
	bool wakers;	  /* name who ended each wait */
	bool only_wakers; /* a wait ends at its wakeup, and its own stack is not wanted */
};
