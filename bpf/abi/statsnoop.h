/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/path.h"

/* Calls by path come first, then those with a directory too, then those by file descriptor. */
enum stat_syscall {
	SYSCALL_STAT = 1,
	SYSCALL_LSTAT,
	SYSCALL_STATFS,
	SYSCALL_NEWFSTATAT,
	SYSCALL_STATX,
	SYSCALL_FSTAT,
	SYSCALL_FSTATFS,
};

struct statsnoop_config {
	bool only_failures, full_paths;
};

struct stat_event {
	struct event_header header;
	s32 error;
	u16 call, via;
	struct typed_path path;
};
