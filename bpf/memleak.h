/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/allocator.h"
#include "bpf/lib/shared/stack.h"

struct memleak_config {
	u64 min_size, max_size;
	struct allocator allocators[ALLOCATORS_MAX]; /* by id */
	u32 sample_rate;
	bool in_kernel;
};

struct block_key {
	u64 address;
	u32 pid;
	/* The thread in whose realloc() it is, as another may be given its address. */
	u32 resized_by;
};

struct block {
	u64 size, time, stack;
	char comm[COMM_SIZE];
};
