/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

/* In pages. Hits and misses are corrected after the fact, so an interval's can be below zero. */
struct cache_counts {
	u64 hits, misses, dirtied;
	u64 first_uses; /* of pages that were misses */
};
