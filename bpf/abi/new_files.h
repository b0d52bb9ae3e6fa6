/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/path.h"

enum {
	SYSCALL_MMAP = 1
};

struct new_file_key {
	u64 inode, number, size, mtime_ns;
	u64 root; /* of a program that starts, as its loader comes from there; 0 for a library */
	u64 generation; /* user space starts another to hear of every file again */
};

#define NOTICE_NEVER (~0ULL)

struct new_file_times {
	u64 first_load;
	u64 next_notice; /* user space sets NOTICE_NEVER once it has looked at the file */
};

/* A task in the scope has mapped a file to run it. */
struct new_file_notice {
	struct event_header header;
	struct new_file_key key;
	u64 first_load, root_number;
	struct short_path path;
};
