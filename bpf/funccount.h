/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/types.h"

#define ANY_CPU 0xffffffffU

/* stackcount's too. */
struct funccount_config {
	u32 cpu;
};
