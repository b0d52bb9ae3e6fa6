/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/syscall.h"

/* Native calls below this are counted in an array, which is faster than the table. */
#define COMMON_CALLS 512

/* A kind is one of these, with CALL_LISTED added if --syscall names the call. */
enum {
	CALL_LISTED = 1,
	CALL_FORK = 2,
	CALL_EXECVE = 4,
	CALL_EXECVEAT = 6,
	CALL_EXIT = 8,
	CALL_BPF = 10,
};

struct syscount_config {
	u32 ppid;
	s32 error;
	u32 execveat, rt_sigreturn; /* their native numbers */
	bool by_ppid, by_name, only_failed, timed;
	bool per_process, per_call, per_error;
};

struct call_key {
	u32 shard; /* keeps CPUs off each other's counters */
	u32 pid;
	u32 number;
	u16 abi, error;
	u64 comm[COMM_SIZE / sizeof(u64)]; /* anything may follow its NUL */
};

struct call_counts {
	u64 count, errors, time;
};

struct common_counts {
	struct call_counts calls[COMMON_CALLS];
};
