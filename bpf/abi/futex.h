/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The commands of futex() that wait; linux/futex.h may be older than the running kernel. The memory
 * around a futex tells a lock from a condition variable, which may wait on the same
 * value. These are glibc's layouts, from 2.25 on.
 */
#pragma once

#include "bpf/abi/types.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2 13
#define FUTEX_PRIVATE_FLAG 0x80
#define FUTEX_CLOCK_REALTIME 0x100

#define FUTEX_WAITERS 0x80000000
#define FUTEX_TID_MASK 0x3fffffff
#define TID_LIMIT (1 << 22)

#define MUTEX_CONTENDED 2
#define MUTEX_KIND_BITS 0x3f3

#define RWLOCK_WRITE_PHASE 1
#define RWLOCK_WRITE_LOCKED 2
#define RWLOCK_READER_SHIFT 3

struct futex_words {
	u32 before[3];
	u32 word;
	u32 after[5];
};

/* A 32-bit mutex has `users` and `kind` the other way round. */
struct mutex_words {
	u32 lock, count, owner, users, kind;
};

struct rwlock_words {
	u32 readers, writers, phase_futex, writers_futex, padding[2], writer;
};

/* Of FUTEX_WAIT_BITSET. glibc names a clock or a timeout; Rust's locks do neither. */
SHARED bool futex_wait_has_clock(const u64 *args)
{
	return args[1] & FUTEX_CLOCK_REALTIME || args[3];
}

SHARED bool is_mutex(const struct mutex_words *mutex, bool is_compat)
{
	u32 kind = is_compat ? mutex->users : mutex->kind;
	u32 users = is_compat ? mutex->kind : mutex->users;

	/* Only a recursive one counts. */
	return mutex->owner && mutex->owner < TID_LIMIT && users && users < TID_LIMIT &&
	       !(kind & ~MUTEX_KIND_BITS) && (!mutex->count || (kind & 3) == 1);
}

SHARED bool is_contended_rwlock(const struct rwlock_words *lock)
{
	return lock->readers & RWLOCK_WRITE_LOCKED && lock->phase_futex <= 3 &&
	       (lock->writers_futex | 2) == 3 && !lock->padding[0] && !lock->padding[1];
}

/* The rwlock of which this is one of the two futexes, or NULL. */
SHARED const struct rwlock_words *rwlock_around(const struct futex_words *words)
{
	const struct rwlock_words *by_phase = (const void *)&words->before[1];
	const struct rwlock_words *by_writers = (const void *)&words->before[0];

	if (is_contended_rwlock(by_phase))
		return by_phase;
	return is_contended_rwlock(by_writers) ? by_writers : (void *)0;
}
