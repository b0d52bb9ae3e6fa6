/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/load_config.h"

enum activity {
	ON_CPU,
	RUNNABLE,
	THROTTLED,
	ON_DISK,
	ON_LOCK,
	ON_MEMORY,
	ON_NETWORK,
	ASLEEP,
	ACTIVITIES,
};

/* What a sleep in a system call is about. */
enum {
	SYSCALL_ON_FD = 1,
	SYSCALL_ON_PATH,
	SYSCALL_ON_SOCKET,
	SYSCALL_POLL,
	SYSCALL_SELECT,
	SYSCALL_FUTEX,
	SYSCALL_FCNTL,
	SYSCALL_LOCK,
	SYSCALL_AIO_WAIT,
	SYSCALL_IO_URING,
};

struct threadtime_config {
	struct cgroup_hierarchy hierarchy;
	u32 online_cpus;
	bool per_thread, per_cgroup;
};

struct threadtime_key {
	u64 cgroup;
	u32 pid, tid;
	char comm[COMM_SIZE];
};

struct thread_totals {
	u64 ns[ACTIVITIES];
	u64 runs, lock_waits, unmatched_ns;
};

struct time_split {
	struct thread_totals totals;
	u64 threads;
	u64 blocked_ns; /* the longest uninterruptible sleep that is still going on */
	u64 blocked_tid;
	u64 max_ns[ON_NETWORK]; /* of any one thread */
	u64 busiest_tid;
	u64 nice_cpu_ns, nice_runqueue_ns;
	u64 confined_ns; /* the run queue time of threads that may not use every CPU */
	u64 confined_max_ns, confined_tid;
};
