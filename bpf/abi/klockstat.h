/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

/*
 * A stack starts with frames of the tracepoint and of the lock's own code, which the loader drops.
 */
#define LOCK_FRAMES_MAX 10
#define CALLERS_MAX 10

enum lock_type {
	LOCK_MUTEX,
	LOCK_SPIN,
	LOCK_RWLOCK_READ,
	LOCK_RWLOCK_WRITE,
	LOCK_RWSEM_READ,
	LOCK_RWSEM_WRITE,
	LOCK_PERCPU_READ,
	LOCK_PERCPU_WRITE,
	LOCK_RT,
	LOCK_SEMAPHORE,
};

struct klockstat_config {
	u64 only_lock; /* or 0 */
	u32 callers;
	bool per_thread, holds;
};

struct lock_key {
	u32 type;
	u32 padding;
	union {
		u64 frames[LOCK_FRAMES_MAX + CALLERS_MAX]; /* from the leaf */
		struct {
			u32 pid, tid;
			char comm[COMM_SIZE];
		} thread;
	};
};

struct lock_time {
	u64 count, total, max;
};

struct lock_times {
	struct lock_time wait, hold;
};

struct timing {
	u64 lock; /* 0 when nothing is being timed */
	u64 since;
	struct lock_key key;
};
