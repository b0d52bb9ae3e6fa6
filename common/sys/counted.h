/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A count that may have had a hardware counter for only part of the time. */
#pragma once

#include "bpf/abi/slice_counters.h"

/* What a counter of its own would have counted; all ones if it never had one. */
static inline u64 counted_estimate(const struct counted *counted)
{
	if (counted->counted_ns >= counted->wanted_ns)
		return counted->count;
	return counted->counted_ns ? (unsigned __int128)counted->count * counted->wanted_ns /
					     counted->counted_ns
				   : ~0ULL;
}

static inline double counted_percent(const struct counted *counted)
{
	return counted->counted_ns >= counted->wanted_ns
		       ? 100
		       : 100.0 * (double)counted->counted_ns / (double)counted->wanted_ns;
}
