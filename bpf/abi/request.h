/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/load_config.h"
#include "bpf/abi/stack.h"

#define DISK_NAME_SIZE 32
#define DISKS_MAX 4096
#define SUBMISSIONS_MAX 32768
#define DIRTIERS_MAX 65536
#define TROUBLES_MAX 1024

struct request_config {
	char disk[DISK_NAME_SIZE]; /* empty for all */
	u32 partition;		   /* 0 for the whole disk */
	u32 flush_op, write_op;
	u32 kept_inflight;
	u32 request_arg, bio_arg, merged_bio_arg; /* positions among the tracepoints' arguments */
	struct cgroup_hierarchy hierarchy;
	bool follows_owners; /* for the scope, for queue times, or to name them */
	bool follows_bios;   /* a disk that takes no requests may be wanted */
	bool names_owners, without_cgroups, with_partitions, with_pattern;
};

/* Who an I/O is for: its submitter, or for writeback the task that dirtied the pages. */
struct io_owner {
	struct stack_owner task; /* with no name if that is unknown */
	u64 cgroup;
	u64 written_back; /* the address of the inode, for writeback */
};

/* A request at its device, or a bio at a device that takes no requests. */
struct inflight_request {
	u64 since;     /* its first issue; 0 once it has completed */
	u64 submitted; /* 0 if unknown */
	u64 disk, sector, bytes;
	s64 unfinished, unissued; /* bytes of a bio that is passed down */
	u32 flags, partition, retries;
	s16 status; /* a BLK_STS_ code, or on older kernels a negative errno */
	bool requeued, sequential, is_bio;
	bool passed_down; /* the bio may go on to a lower disk as it is, and end in its requests */
	bool chained;	  /* it holds the bios chained to one that has yet to be submitted */
	bool late;	  /* it completed after the window closed */
	struct io_owner owner;
};

struct disk_name {
	char text[DISK_NAME_SIZE];
};

struct disk_trouble {
	u64 retries;
	u64 in_flight, oldest; /* at the end, and when the first of them began */
};

struct io_error_key {
	char disk[DISK_NAME_SIZE];
	s64 status;
};

struct io_event {
	struct event_header header;
	char disk[DISK_NAME_SIZE];
	u64 latency, queued, sector, cgroup, bytes;
	u32 flags, partition, generation, retries;
	u32 file_device;
	u32 path_size; /* of the path that follows, within the file's filesystem */
	s16 status;
	bool writeback, sequential;
};
