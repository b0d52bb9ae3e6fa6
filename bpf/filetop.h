/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/path.h"

struct filetop_config {
	u64 folder_inode; /* 0 for anywhere */
	u32 folder_device;
	bool all_files, only_reads, only_writes;
};

struct filetop_key {
	u64 inode;
	u32 device;
	u32 name_hash; /* inode numbers are soon used again */
	u32 pid, tid;
	char comm[COMM_SIZE];
};

struct file_traffic {
	u64 calls[2], bytes[2]; /* reads, then writes */
	u64 type;
	struct short_path path;
};
