/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/runtime.h"

enum activity {
	ON_CPU,
	RUNNABLE,
	THROTTLED,
	ON_DISK,
	ON_LOCK,
	ON_NETWORK,
	ASLEEP,
	ACTIVITIES,
};

/* What a sleep in a system call is about. */
enum {
	CALL_ON_DESCRIPTOR = 1,
	CALL_ON_PATH,
	CALL_ON_SOCKET,
	CALL_POLL,
	CALL_SELECT,
	CALL_FUTEX,
	CALL_FCNTL,
	CALL_LOCK,
	CALL_AIO_WAIT,
	CALL_IO_URING,
};

struct threadtime_config {
	struct cgroup_hierarchy hierarchy;
	bool per_thread, per_cgroup;
};

struct threadtime_key {
	u64 cgroup;
	u32 pid, tid;
	char comm[COMM_SIZE];
};

struct thread_totals {
	u64 ns[ACTIVITIES];
	u64 runs, lock_waits;
};

struct time_split {
	struct thread_totals totals;
	u64 threads;
	u64 blocked_ns; /* the longest uninterruptible sleep that is still going on */
	u64 blocked_tid;
};
