// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * These BPF programs run inside any lock, a ring buffer's or an allocator's too. So they use no
 * ring buffer, and the stack is part of the key. It is taken as the wait begins, when the time is
 * lost anyway.
 */
#include "bpf/abi/klockstat.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/interrupt.h"
#include "bpf/lib/regs.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

#define SPIN_SLOTS 64
/* An rwlock's waiters queue on a spinlock inside it. */
#define RWLOCK_QUEUE_OFFSET 4

struct holder {
	u64 task, lock;
};

CONFIG(struct klockstat_config);
TABLE_BY_KEY(struct lock_key, struct lock_times)
TASK_STATE(sleeps, struct timing)
/* A spinning wait stays on its CPU, where an interrupt can start another. */
MAP(spins, PERCPU_ARRAY, u32, struct timing, SPIN_SLOTS);
GROWING_MAP(holds, struct holder, struct timing, 16384);

static __always_inline struct timing *spin_slot(u64 lock)
{
	u32 slot = (lock >> 2 ^ lock >> 8 ^ lock >> 14) % SPIN_SLOTS;

	return bpf_map_lookup_elem(&spins, &slot);
}

static __always_inline enum lock_type type_of(u32 flags)
{
	bool write = flags & LCB_F_WRITE;

	if (flags & LCB_F_MUTEX)
		return LOCK_MUTEX;
	if (!(flags & (LCB_F_READ | LCB_F_WRITE)))
		return flags & LCB_F_SPIN ? LOCK_SPIN : flags & LCB_F_RT ? LOCK_RT : LOCK_SEMAPHORE;
	if (flags & LCB_F_SPIN)
		return write ? LOCK_RWLOCK_WRITE : LOCK_RWLOCK_READ;
	if (flags & LCB_F_PERCPU)
		return write ? LOCK_PERCPU_WRITE : LOCK_PERCPU_READ;
	return write ? LOCK_RWSEM_WRITE : LOCK_RWSEM_READ;
}

static __always_inline bool is_wanted(u64 lock)
{
	return !config.only_lock || lock == config.only_lock;
}

/* `task` is NULL in an interrupt. */
static __always_inline void begin_timing(struct timing *timing, void *ctx, u64 lock,
					 enum lock_type type, struct task_struct *task)
{
	struct lock_key *key = &timing->key;

	if (timing->lock)
		lose(LOSS_UNMATCHED);
	timing->lock = 0;
	timing->since = bpf_ktime_get_ns();
	*key = (struct lock_key){ .type = type };
	if (!config.per_thread) {
		u64 size = at_most((LOCK_FRAMES_MAX + config.callers) * sizeof(u64),
				   sizeof(key->frames));

		if (bpf_get_stack(ctx, key->frames, size, 0) < 0) {
			lose(LOSS_RECURSION);
			return;
		}
	} else if (task) {
		key->thread.pid = task_pid(task);
		key->thread.tid = task_tid(task);
		task_comm(task, key->thread.comm);
	} else {
		__builtin_memcpy(key->thread.comm, "[interrupt]", sizeof("[interrupt]"));
	}
	timing->lock = lock;
}

static __always_inline void end_timing(struct timing *timing, bool held)
{
	u64 elapsed = bpf_ktime_get_ns() - timing->since;
	struct lock_times *times = table_entry(&timing->key);
	struct lock_time *time;

	timing->lock = 0;
	if (!times)
		return;
	time = held ? &times->hold : &times->wait;
	add_to(&time->count, 1);
	add_to(&time->total, elapsed);
	if (elapsed > time->max)
		time->max = elapsed;
}

/* A mutex that had to be waited for is held from now, or not at all. */
static __always_inline void settle_hold(u64 lock, bool acquired)
{
	struct holder holder = { bpf_get_current_task(), lock };
	struct timing *hold = bpf_map_lookup_elem(&holds, &holder);

	if (hold && acquired)
		hold->since = bpf_ktime_get_ns();
	else if (hold)
		bpf_map_delete_elem(&holds, &holder);
}

SEC("tp_btf/contention_end")
int BPF_PROG(wait_ended, void *address, int error)
{
	u64 lock = (u64)address;
	struct timing *timing = spin_slot(lock);

	if (!timing || timing->lock != lock)
		timing = sleeps_find(current_task());
	/* A mutex tells of its start more than once, so a wait that found no room counts here. */
	if (!timing && task_state_ran_out() && is_wanted(lock) && !serving_interrupt() &&
	    scope_has_task(current_task()))
		lose_for_task_state();
	if (!timing || timing->lock != lock)
		return 0;
	if (config.holds && timing->key.type == LOCK_MUTEX)
		settle_hold(lock, !error);
	end_timing(timing, false);
	return 0;
}

static __always_inline void begin_spin(void *ctx, u64 lock, enum lock_type type)
{
	const struct timing *outer = spin_slot(lock - RWLOCK_QUEUE_OFFSET);
	struct timing *timing = spin_slot(lock);
	struct task_struct *task = current_task();

	if (!timing || !outer ||
	    (outer->lock == lock - RWLOCK_QUEUE_OFFSET && outer->key.type != LOCK_SPIN))
		return;
	if (!serving_interrupt()) {
		if (scope_has_task(task))
			begin_timing(timing, ctx, lock, type, task);
	} else if (window.open && !load_config.scope.narrowed) {
		begin_timing(timing, ctx, lock, type, NULL);
	}
}

SEC("tp_btf/contention_begin")
int BPF_PROG(wait_began, void *address, u32 flags)
{
	struct task_struct *task = current_task();
	u64 lock = (u64)address;
	struct timing *timing;

	if (!is_wanted(lock))
		return 0;
	if ((flags & (LCB_F_SPIN | LCB_F_MUTEX)) == LCB_F_SPIN) {
		begin_spin(ctx, lock, type_of(flags));
		return 0;
	}
	timing = scope_has_task(task) ? sleeps_try_create(task) : NULL;
	/* A mutex tells of each change between spinning and sleeping. */
	if (timing && !(timing->lock == lock && flags & LCB_F_MUTEX))
		begin_timing(timing, ctx, lock, type_of(flags), task);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	const struct timing *timing = sleeps_find(task);

	/* The loader lists the holds, and a mutex is among those from when it is asked for. */
	if (!timing || !timing->lock ||
	    (config.holds && timing->key.type == LOCK_MUTEX &&
	     bpf_map_lookup_elem(&holds, &(struct holder){ (u64)task, timing->lock })))
		return 0;
	return timing->since;
}

/* Only entries are probed: contention_end tells of any wait before the mutex is held. */
static __always_inline int begin_hold(struct saved_regs *regs)
{
	static const struct timing unused;
	struct task_struct *task = current_task();
	struct holder holder = { bpf_get_current_task(), REGS_ARG(regs, 0) };
	struct timing *hold;

	if (!is_wanted(holder.lock) || !scope_has_task(task))
		return 0;
	hold = map_entry(&holds, &holder, &unused);
	if (!hold) {
		lose(LOSS_MAP_FULL);
		return 0;
	}
	begin_timing(hold, regs, holder.lock, LOCK_MUTEX, task);
	/* At a function's entry, unwinding by frame pointers misses its caller. */
	if (!config.per_thread)
		hold->key.frames[0] = kernel_caller(regs);
	hold->since = bpf_ktime_get_ns();
	return 0;
}

SEC("?kprobe")
int locking(struct saved_regs *regs)
{
	return begin_hold(regs);
}

SEC("?kprobe")
int locking_interruptible(struct saved_regs *regs)
{
	return begin_hold(regs);
}

SEC("?kprobe")
int locking_killable(struct saved_regs *regs)
{
	return begin_hold(regs);
}

SEC("?kprobe")
int unlocking(struct saved_regs *regs)
{
	struct holder holder = { bpf_get_current_task(), REGS_ARG(regs, 0) };
	struct timing *hold = bpf_map_lookup_elem(&holds, &holder);

	if (!hold)
		return 0;
	if (hold->lock)
		end_timing(hold, true);
	bpf_map_delete_elem(&holds, &holder);
	return 0;
}
