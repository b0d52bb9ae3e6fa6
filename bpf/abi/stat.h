/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/slice_counters.h"

struct stat_counts {
	struct counted of[COUNTERS_MAX];
};
