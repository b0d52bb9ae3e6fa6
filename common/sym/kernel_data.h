/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The addresses of the kernel's variables, which kallsyms.h leaves out. */
#pragma once

#include "common/base/base.h"

/* Of the first symbol with this name. 0 if there is none, or addresses are hidden. */
u64 kernel_symbol_address(const char *name);
