/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/event.h"
#include "bpf/lib/shared/runtime.h"
#include "bpf/lib/shared/stack.h"

#define DISK_NAME_SIZE 32

struct request_config {
	char disk[DISK_NAME_SIZE]; /* empty for all */
	u32 partition;		   /* 0 for the whole disk */
	u32 flush_op, write_op;
	u32 kept_flights;
	u32 request_arg, bio_arg, merged_bio_arg; /* positions among the tracepoints' arguments */
	struct cgroup_hierarchy hierarchy;
	bool follows_owners; /* for the scope, for queue times, or to name them */
	bool names_owners, with_partitions, with_pattern;
};

/* Who an I/O is for: its submitter, or for writeback the task that dirtied the pages. */
struct io_owner {
	struct stack_owner task; /* with no name if that is unknown */
	u64 cgroup;
	u64 written_back; /* the address of the inode, for writeback */
};

/* A request at its device, or a bio at a device that takes no requests. */
struct flight {
	u64 since;     /* 0 once it has completed */
	u64 submitted; /* 0 if unknown */
	u64 disk, sector;
	u32 bytes, flags, partition;
	s16 status; /* a BLK_STS_ code, or on older kernels a negative errno */
	bool requeued, sequential;
	struct io_owner owner;
};

struct io_error_key {
	char disk[DISK_NAME_SIZE];
	s64 status;
};

struct io_event {
	struct event_header header;
	char disk[DISK_NAME_SIZE];
	u64 latency, queued, sector, cgroup;
	u32 bytes, flags, partition, generation;
	u32 file_device;
	u32 path_size; /* of the path that follows, within the file's filesystem */
	s16 status;
	bool writeback, sequential;
};
