/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* System call numbers in each ABI, from tables that the build takes from the system's headers. */
#pragma once

#include "bpf/lib/shared/syscall.h"

/* Where an ABI lacks the call, it gets a number that no call has. */
void syscall_numbers(const char *name, s32 numbers[ABI_COUNT]);
