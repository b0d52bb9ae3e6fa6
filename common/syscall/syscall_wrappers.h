/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's functions that its tables of system calls point to. */
#pragma once

#include "bpf/abi/syscall.h"
#include "common/base/dict.h"

/*
 * Adds the ids of the wrappers of the filter's calls, in each ABI that the kernel has, once each.
 * `known` has a u32 id under each function's name. False if some call's wrapper is not among them.
 */
bool syscall_wrappers(const struct syscall_filter *filter, const struct dict *known, u64_vec *ids);
