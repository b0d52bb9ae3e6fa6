/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* System call numbers in each ABI, from tables that the build takes from the system's headers. */
#pragma once

#include "bpf/lib/shared/syscall.h"

/* Gives the call this kind in each ABI that has it. */
void syscall_filter_add(struct syscall_filter *filter, const char *name, u8 kind);
