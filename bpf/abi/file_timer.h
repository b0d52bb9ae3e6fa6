/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

#define FS_NAME_SIZE 16

struct file_timer_config {
	char filesystems[2][FS_NAME_SIZE]; /* either will do; empty for all */
	u64 min_ns;
	bool all_files;
};

struct slow_file_event {
	struct event_header header;
	u64 latency, offset, bytes;
	char filesystem[FS_NAME_SIZE];
	u32 op;
	s32 error;
	u32 path_size; /* of the path that follows */
	u8 via;
	bool is_upper_bound;
};

struct file_op_key {
	char filesystem[FS_NAME_SIZE];
	u32 op, via;
};
