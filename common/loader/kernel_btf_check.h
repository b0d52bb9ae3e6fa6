/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "common/loader/kernel.h"

/* Refuses a BTF file that is plainly another kernel's, whose offsets would give wrong answers. */
int kernel_btf_check(const struct kernel *kernel, const char *path);
