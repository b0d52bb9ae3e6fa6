/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

#define ANY_CPU 0xffffffffU

/* stackcount's too. */
struct funccount_config {
	u32 cpu;
	bool by_thread; /* of stackcount */
};
