/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/slice_counters.h"

enum {
	LLC_REFERENCES,
	LLC_MISSES,
	LLC_COUNTERS
};

struct llcstat_config {
	bool per_thread;
};

struct llcstat_key {
	u32 pid, tid;
	u64 cpu;
	char comm[COMM_SIZE];
};

struct llc_counts {
	struct counted of[LLC_COUNTERS];
};
