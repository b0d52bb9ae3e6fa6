/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The mappings that processes have made and still hold, as memleak's BPF reports their changes. */
#pragma once

#include "bpf/abi/memleak.h"
#include "common/base/dict.h"

/* What is left of a mapping: one has several after a hole has been made in it. */
struct mapped_block {
	u64 start;
	struct block block;
};

struct mapped_blocks {
	u64 page_size;
	size_t limit, count;
	struct dict by_pid; /* vectors, in order of address */
};

/* Returns how many blocks found no room. */
u32 mapped_blocks_apply(struct mapped_blocks *blocks, const struct mapping_change *change);
/* Passes on each, and drops those for which that returns false. */
void mapped_blocks_visit(struct mapped_blocks *blocks,
			 bool (*visit)(void *context, u32 pid, const struct block *block),
			 void *context);
void mapped_blocks_free(struct mapped_blocks *blocks);
