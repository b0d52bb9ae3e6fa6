/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/types.h"

#define DISK_NAME_SIZE 32

struct biolatency_config {
	char disk[DISK_NAME_SIZE]; /* empty for all */
	u32 partition;		   /* 0 for the whole disk */
	u32 flags_mask;		   /* the bits of a request's op and flags that go into the key */
	u32 flush_op;
	u32 kept_flights;
	u32 request_arg, bio_arg, merged_bio_arg; /* positions among the tracepoints' arguments */
	bool per_disk, per_partition, with_queue_time;
};

/* A request at its device, or a bio at a device that takes no requests. */
struct flight {
	u64 since; /* 0 once it has completed */
	u64 disk;
	u32 partition;
	u32 flags;
	u64 requeued;
};

struct biolatency_key {
	char disk[DISK_NAME_SIZE];
	u32 partition;
	u32 flags;
};
