/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/stack.h"

enum futex_syscall {
	SYSCALL_FUTEX = 1,
	SYSCALL_WAITV,
	SYSCALL_WAIT,
	SYSCALL_RESTART,
};

enum futex_op {
	OP_NO_WAIT,
	OP_WAIT,
	OP_WAIT_BITSET,
	OP_LOCK_PI,
	OP_LOCK_PI2,
	OP_WAIT_REQUEUE_PI,
	OP_FUTEX_WAITV,
	OP_FUTEX_WAIT,
};

enum futex_result {
	RESULT_WOKEN,
	RESULT_TIMEOUT,
	RESULT_SIGNAL,
	RESULT_NO_WAIT,
};

struct futexctn_config {
	u64 only_lock; /* or 0 */
};

struct futex_key {
	struct stack_owner owner;
	u64 lock;
	u32 op, result;
};
