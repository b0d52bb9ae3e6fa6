/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the iterator list_in_flight writes, for each task whose operation has not ended. */
#pragma once

#include "bpf/abi/types.h"

/* For an operation that is known to be blocked, but not since when. */
#define SINCE_UNKNOWN (~0ULL)

struct task_in_flight {
	u64 since;
	char comm[COMM_SIZE];
};
