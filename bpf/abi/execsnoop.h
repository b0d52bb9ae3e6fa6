/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

#define EXEC_ARGS_SIZE 32768

enum {
	SYSCALL_EXECVE = 1,
	SYSCALL_EXECVEAT
};

struct execsnoop_config {
	u32 ppid;
	bool by_ppid;
};

struct exec_event {
	struct event_header header;
	u32 ppid, uid, cpu;
	s32 error;
	char parent_comm[COMM_SIZE];
	u32 filename_size; /* with its NUL */
	u32 args_size;
	bool truncated;
	/* The filename follows, then the arguments, each with a NUL. */
};
