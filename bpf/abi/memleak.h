/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/allocator.h"
#include "bpf/abi/stack.h"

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

/*
 * Any part of a mapping can be unmapped, so user space keeps those. A call takes away one range and
 * adds another; either may be empty.
 */
struct mapping_change {
	struct block block; /* what is added. A size of 0 is nothing */
	u64 address;
	u64 old_address, old_size;
	u64 since; /* when the call began: another thread may have mapped the old range anew */
	u32 pid;
	u32 is_move; /* the new range counts only if the old did, and as the same block */
};
