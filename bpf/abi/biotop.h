/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/request.h"

struct biotop_key {
	char disk[DISK_NAME_SIZE];
	char comm[COMM_SIZE];
	u64 cgroup;
	u32 pid;
	s16 status;
	u8 op;
	bool writeback;
};

struct io_traffic {
	u64 count, bytes, total_ns, queue_ns, retries;
	u32 major, minor;
};
