/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/path.h"

struct filetop_config {
	u32 stat_device; /* what stat() says of the directory, as the kernel packs it */
	bool in_directory, all_files, only_reads, only_writes;
};

struct filetop_key {
	u64 inode;
	u32 device;
	u32 name_hash; /* of its name and parent: inode numbers recur, in time and in subvolumes */
	u32 pid, tid;
	u64 via;
	char comm[COMM_SIZE];
};

struct file_traffic {
	u64 calls[2], bytes[2]; /* reads, then writes */
	u64 type;
	struct short_path path;
};
