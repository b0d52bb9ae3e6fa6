/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A table that has been full. Not every entry that finds no room is one lost event. */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/abi/overflow.h"

volatile bool overflowed[OVERFLOW_KINDS] SEC(".data.overflows");

static __always_inline void overflow(enum overflow kind)
{
	/* Every CPU reads this cache line. */
	if (!overflowed[kind])
		overflowed[kind] = true;
}

/* Like map_store(), where the caller knows whether a failure costs an event. */
static __always_inline bool map_try_store(void *map, const void *key, const void *value,
					  enum overflow kind)
{
	if (!bpf_map_update_elem(map, key, value, BPF_ANY))
		return true;
	overflow(kind);
	return false;
}

/* Returns 0 or a negative errno, for a caller that keeps count of its entries. */
static __always_inline int map_insert(void *map, const void *key, const void *value)
{
	return (int)bpf_map_update_elem(map, key, value, BPF_NOEXIST);
}
