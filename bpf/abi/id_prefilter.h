/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Constants that rule out most ids that are not in a list, at far less cost than a lookup. */
#pragma once

#include "bpf/abi/types.h"

/* All zeros rules out none. */
struct id_prefilter {
	u64 absent;	       /* a bit for each remainder of 64 that no id has */
	u32 lowest, below_top; /* the highest is the complement of this */
};

struct id_prefilters {
	struct id_prefilter pids, tids;
};
