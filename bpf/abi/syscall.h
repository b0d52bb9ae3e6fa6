/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

/* One number means a different syscall in each. */
enum syscall_abi {
	ABI_NATIVE,
	ABI_COMPAT, /* 32-bit programs, and int 0x80 from any program */
	ABI_X32,
	ABI_COUNT,
};

#define SYSCALLS_MAX 1024

/*
 * The syscalls that a tool wants. A kind is the tool's own name for some; 0 is for all the others.
 */
struct syscall_filter {
	bool in_any_abi[SYSCALLS_MAX];
	u8 kinds[ABI_COUNT][SYSCALLS_MAX];
};
