/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/load_config.h"

struct cputhrottle_config {
	struct cgroup_hierarchy hierarchy;
};

/* A cgroup's quota, as it stood when a thread ran into it. */
struct limit {
	u64 cgroup;
	u64 quota, period;
};

/* One wait of one thread for a quota. */
struct stall {
	u64 cgroup;
	struct limit limit;
	u64 start, end;
	bool refilled; /* it ended with a period, and not because quota was handed back or raised */
};
