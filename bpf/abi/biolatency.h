/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/request.h"

#define SLOWEST_MAX 100

struct biolatency_config {
	u32 flags_mask; /* the bits of a request's op and flags that go into the key */
	u32 slowest;
	bool per_disk, per_partition, with_queue_time;
};

struct biolatency_key {
	char disk[DISK_NAME_SIZE];
	u32 partition;
	u32 flags;
};

/* What one CPU has sent in this interval, from the slowest down. */
struct slowest {
	u64 latencies[SLOWEST_MAX];
};
