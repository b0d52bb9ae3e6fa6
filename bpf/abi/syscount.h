/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include <asm-generic/errno.h>

#include "bpf/abi/syscall.h"

/* Native syscalls below this are counted in an array, which is faster than the table. */
#define COMMON_SYSCALLS 512

#define FAILURES_IN_A_ROW 256

/* A kind is one of these, with SYSCALL_LISTED added if --syscall names the syscall. */
enum {
	SYSCALL_LISTED = 1,
	SYSCALL_FORK = 2,
	SYSCALL_EXECVE = 4,
	SYSCALL_EXECVEAT = 6,
	SYSCALL_EXIT = 8,
	SYSCALL_BPF = 10,
};

struct syscount_config {
	u32 ppid;
	s32 error;
	u32 execveat, rt_sigreturn; /* their native numbers */
	bool by_ppid, by_name, only_failed, timed;
	bool per_process, per_syscall, per_error;
};

struct syscall_key {
	u32 shard; /* keeps CPUs off each other's counters */
	u32 pid;
	u32 number;
	u16 abi, error;
	u64 comm[COMM_SIZE / sizeof(u64)]; /* anything may follow its NUL */
};

struct syscall_counts {
	u64 count, errors, time;
	u64 looping; /* errors after FAILURES_IN_A_ROW others of their thread, with no success
			between */
};

struct common_counts {
	struct syscall_counts calls[COMMON_SYSCALLS];
};

/* Something is used up, or broken. So is EAGAIN from a fork. */
SHARED bool error_means_exhaustion(int error)
{
	return error == ENOSPC || error == EDQUOT || error == EFBIG || error == EROFS ||
	       error == EIO || error == EMFILE || error == ENFILE || error == ENOMEM ||
	       error == ENOBUFS || error == ENOLCK || error == EADDRNOTAVAIL;
}
