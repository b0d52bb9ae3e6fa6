/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/types.h"

/* One number means a different call in each. */
enum syscall_abi {
	ABI_NATIVE,
	ABI_COMPAT, /* 32-bit programs, and int 0x80 from any program */
	ABI_X32,
	ABI_COUNT,
};
