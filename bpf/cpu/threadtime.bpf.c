// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Each thread has a clock that is always running for one activity. It adds up in the thread's own
 * state, which is cheap, and goes to the table at each report and at the thread's exit.
 */
#include "bpf/abi/futex.h"
#include "bpf/abi/threadtime.h"
#include "bpf/lib/file.h"
#include "bpf/lib/scope.h"
#include "bpf/cpu/switches.h"
#include "bpf/lib/table.h"
#include "bpf/lib/task_syscall.h"
#include "bpf/cpu/throttle.h"
#include "bpf/cpu/waits.h"

#define NICE_0_PRIORITY 120
#define SCHED_IDLE 5
/* With the table full, a thread that exits with less goes to [other]. */
#define RESERVED_CPU_NS (50 * NS_PER_MS)

struct clock {
	u64 since; /* 0 while it is stopped */
	u64 blocked_since;
	u64 kernel_lock; /* that it is waiting for, or 0 */
	u64 switches;	 /* its count when it was last seen to get a CPU */
	u32 activity;
	bool exiting;
	struct throttle_mark throttle;
	struct threadtime_key last_key; /* an exiting thread loses its ids */
	/* These only grow, so that reading them on another CPU loses nothing. */
	struct thread_totals totals, reported;
};

CONFIG(struct threadtime_config);
TASK_STATE(clocks, struct clock)
TABLE_WITH_RESERVE(struct threadtime_key, struct time_split)

/* For the current task. The kernel has just read the futex, so its page is there. */
GLOBAL int is_glibc_lock(u64 address, u32 is_compat)
{
	struct futex_words words;

	if (bpf_probe_read_user(&words, sizeof(words), (char *)address - sizeof(words.before)))
		return false;
	return is_mutex((const void *)&words.word, is_compat) ||
	       is_contended_rwlock((const void *)&words.before[0]) ||
	       is_contended_rwlock((const void *)&words.before[1]);
}

/*
 * glibc's condition variables wait on a counter, with the command that its rwlocks and timed locks
 * use. Only memory tells those apart.
 */
static __always_inline bool bitset_wait_is_for_lock(const struct syscall *call, u32 value)
{
	if (value != 2 && value != 3)
		return false;
	if (!futex_wait_has_clock(call->args))
		return true;
	return address_of(call->task) == bpf_get_current_task() &&
	       is_glibc_lock(call->args[0], call->abi == ABI_COMPAT);
}

/*
 * Idle pools sleep on futexes too. A mutex is told from a condition variable by the value that it
 * waits on: 2 or 3 in glibc and Rust, and the bit for waiters in musl and for robust ones.
 */
static __always_inline bool waits_for_mutex(const struct syscall *call)
{
	u32 command = call->args[1] & FUTEX_COMMAND_MASK, value = call->args[2];

	if (command == FUTEX_WAIT)
		return value == 2 || (value & FUTEX_WAITERS && value != ~0U);
	if (command == FUTEX_WAIT_BITSET)
		return bitset_wait_is_for_lock(call, value);
	return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
}

static __always_inline enum activity sleep_activity(struct task_struct *task, bool blocked)
{
	struct syscall call = {};
	bool in_syscall = syscall_of_task(&call, task);
	u32 command = call.args[1];

	if (task_in_iowait(task) && call.kind != SYSCALL_IO_URING)
		return ON_DISK;
	if (blocked && task_stalls_for_memory(task))
		return ON_MEMORY;
	switch (call.kind) {
	case SYSCALL_ON_FD:
		if (file_type(file_of_fd(task, (int)call.args[0])) == S_IFSOCK)
			return ON_NETWORK;
		return blocked ? ON_DISK : ASLEEP;
	case SYSCALL_ON_PATH:
		return blocked ? ON_DISK : ASLEEP;
	case SYSCALL_ON_SOCKET:
		return ON_NETWORK;
	case SYSCALL_POLL:
		return call.args[1] ? ON_NETWORK : ASLEEP;
	case SYSCALL_SELECT:
		return call.args[0] ? ON_NETWORK : ASLEEP;
	case SYSCALL_FUTEX:
		return waits_for_mutex(&call) ? ON_LOCK : ASLEEP;
	case SYSCALL_FCNTL:
		return fcntl_waits_for_lock(command) ? ON_LOCK : ASLEEP;
	case SYSCALL_LOCK:
		return ON_LOCK;
	case SYSCALL_AIO_WAIT:
		return ON_DISK;
	default:
		/* A user thread that is in no call is in a page fault. */
		return blocked && !in_syscall && !(KREAD(task, flags) & PF_KTHREAD) ? ON_DISK
										    : ASLEEP;
	}
}

static __always_inline void count_up(struct clock *clock, struct task_struct *task, u64 now)
{
	u64 length = clock->since && now > clock->since ? now - clock->since : 0;
	u64 activity = at_most(clock->activity, ASLEEP);

	if (activity == RUNNABLE && throttle_took_most(&clock->throttle, task, length))
		activity = THROTTLED;
	clock->totals.ns[activity] += length;
	clock->since = now;
}

static __always_inline void turn_running(struct clock *clock, struct task_struct *task)
{
	clock->switches = task_switches(task);
	barrier();
	clock->activity = ON_CPU;
}

static __always_inline void turn_runnable(struct clock *clock, struct task_struct *task)
{
	clock->activity = throttle_begin(&clock->throttle, task) ? THROTTLED : RUNNABLE;
	clock->blocked_since = 0;
}

static __always_inline void leave_cpu(struct clock *clock, struct task_struct *task, u32 state)
{
	bool blocked = (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;

	if (state == TASK_RUNNING) {
		turn_runnable(clock, task);
		return;
	}
	clock->activity = clock->kernel_lock ? ON_LOCK : sleep_activity(task, blocked);
	clock->blocked_since = blocked ? clock->since : 0;
	clock->totals.lock_waits += clock->activity == ON_LOCK;
}

static __always_inline void name_thread(struct threadtime_key *key, struct task_struct *task)
{
	*key = (struct threadtime_key){ cgroup_id(task_cgroup(task, &config.hierarchy)) };
	if (config.per_cgroup)
		return;
	key->pid = task_pid(task);
	key->tid = config.per_thread ? task_tid(task) : 0;
	task_comm(config.per_thread ? task : BPF_CORE_READ(task, group_leader), key->comm);
}

/* What a sum over threads would hide. Exits on two CPUs may race for a maximum, and lose little. */
static __always_inline void note_thread(struct time_split *split, const struct clock *clock,
					struct task_struct *task)
{
	u64 ran = clock->totals.ns[ON_CPU] - clock->reported.ns[ON_CPU];
	u64 queued = clock->totals.ns[RUNNABLE] - clock->reported.ns[RUNNABLE];
	u32 tid = task_tid(task);

	if (ran > split->max_ns[ON_CPU])
		split->busiest_tid = tid;
#pragma unroll
	for (u32 i = 0; i < ON_NETWORK; i++) {
		u64 spent = clock->totals.ns[i] - clock->reported.ns[i];

		if (spent > split->max_ns[i])
			split->max_ns[i] = spent;
	}
	if (KREAD(task, static_prio) > NICE_0_PRIORITY || KREAD(task, policy) == SCHED_IDLE) {
		add_to(&split->nice_cpu_ns, ran);
		add_to(&split->nice_runqueue_ns, queued);
	} else if ((u32)KREAD(task, nr_cpus_allowed) < config.online_cpus &&
		   !(KREAD(task, flags) & PF_KTHREAD)) {
		add_to(&split->confined_ns, queued);
		if (queued > split->confined_max_ns) {
			split->confined_max_ns = queued;
			split->confined_tid = tid;
		}
	}
}

static __always_inline void hand_in(struct clock *clock, struct task_struct *task, bool leaves)
{
	u64 *totals = (u64 *)&clock->totals, *reported = (u64 *)&clock->reported;
	u64 blocked = clock->blocked_since ? clock->since - clock->blocked_since : 0;
	struct time_split *split;

	if (!clock->exiting)
		name_thread(&clock->last_key, task);
	split = table_entry_or_reserve(
		&clock->last_key, !leaves || totals[ON_CPU] - reported[ON_CPU] >= RESERVED_CPU_NS);
	if (!split)
		return;
	note_thread(split, clock, task);
#pragma unroll
	for (u32 i = 0; i < sizeof(clock->totals) / sizeof(u64); i++) {
		u64 total = totals[i];

		add_to((u64 *)&split->totals + i, total - reported[i]);
		reported[i] = total;
	}
	add_to(&split->threads, !clock->exiting);
	if (blocked > split->blocked_ns) {
		split->blocked_ns = blocked;
		split->blocked_tid = task_tid(task);
	}
}

static __always_inline struct clock *clock_in_scope(struct task_struct *task)
{
	return !task_is_idle(task) && scope_has_task(task) ? clocks_try_create(task) : NULL;
}

/* The kernel skipped a BPF program, so nothing is known of the time since the last one. */
static __always_inline void expect(struct clock *clock, bool on_cpu)
{
	if (clock->since && (clock->activity == ON_CPU) != on_cpu) {
		u64 now = bpf_ktime_get_ns();

		clock->totals.unmatched_ns += now > clock->since ? now - clock->since : 0;
		clock->activity = ASLEEP;
		lose(LOSS_UNMATCHED);
	}
}

/* Returns the time, if it had to read it. */
static __always_inline u64 switch_out(struct task_struct *task, bool preempted)
{
	struct clock *clock = clock_in_scope(task);
	u32 state = preempted ? TASK_RUNNING : task_state(task);
	bool stays = clock;
	u64 now;

	if (!clock) {
		if (!load_config.scope.narrowed || !window.open || task_is_idle(task))
			return 0;
		clock = clocks_find(task);
		if (!clock || !clock->since)
			return 0;
	}
	now = bpf_ktime_get_ns();
	expect(clock, true);
	count_up(clock, task, now);
	if (stays && !(state & TASK_DEAD)) {
		leave_cpu(clock, task, state);
	} else {
		hand_in(clock, task, true);
		clock->since = 0;
	}
	return now;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	u64 now = switch_out(prev, preempt);
	struct clock *clock = clock_in_scope(next);

	/* A thread without a clock loses each of its runs once. */
	if (!clock && task_state_ran_out() && !task_is_idle(next) && scope_has_task(next))
		lose_for_task_state();
	if (!clock)
		return 0;
	expect(clock, false);
	count_up(clock, next, now ? now : bpf_ktime_get_ns());
	turn_running(clock, next);
	clock->blocked_since = 0;
	clock->totals.runs++;
	return 0;
}

static __always_inline int wake(struct task_struct *task)
{
	struct clock *clock = clock_in_scope(task);

	/* It may be woken before it has left its CPU. */
	if (!clock || (clock->since ? clock->activity <= THROTTLED : task_on_cpu(task)))
		return 0;
	count_up(clock, task, bpf_ktime_get_ns());
	turn_runnable(clock, task);
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(woken, struct task_struct *task)
{
	return wake(task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(born, struct task_struct *task)
{
	return wake(task);
}

/* Its parent may end the trace before its last switch. */
SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct clock *clock = window.open ? clocks_find(task) : NULL;

	if (clock && clock->since) {
		count_up(clock, task, bpf_ktime_get_ns());
		hand_in(clock, task, true);
		clock->exiting = true;
	}
	return 0;
}

static __always_inline struct clock *own_clock(void)
{
	struct task_struct *task = current_task();

	return task_is_idle(task) ? NULL : clocks_find(task);
}

SEC("?tp_btf/contention_begin")
int BPF_PROG(lock_contended, void *lock, unsigned int flags)
{
	struct clock *clock = flags & LCB_F_SPIN ? NULL : own_clock();

	if (clock)
		clock->kernel_lock = (u64)lock;
	return 0;
}

/* On its way to sleep a waiter takes spinlocks, whose waits end here too. */
SEC("?tp_btf/contention_end")
int BPF_PROG(lock_acquired, void *lock)
{
	struct clock *clock = own_clock();

	if (clock && clock->kernel_lock == (u64)lock)
		clock->kernel_lock = 0;
	return 0;
}

/*
 * No tracepoint fires on a CPU that is going offline, so its last switch is never seen. The order
 * of these reads tells that from a switch that another CPU is making now.
 */
static __always_inline bool left_cpu_unseen(const volatile struct clock *clock,
					    struct task_struct *task)
{
	u64 switches = task_switches(task);

	barrier();
	return !task_on_cpu(task) && clock->activity == ON_CPU && clock->switches < switches;
}

static bool has_begun;

/* Runs when the window opens, to start every clock, and before each report. */
SEC("iter/task")
int visit_required(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct clock *clock;
	u32 state;

	has_begun |= !task;
	if (!task || task_state(task) & TASK_DEAD)
		return 0;
	clock = clock_in_scope(task);
	if (!clock)
		return 0;
	if (!clock->since) {
		state = task_state(task);
		clock->since = bpf_ktime_get_ns();
		if (task_on_cpu(task))
			turn_running(clock, task);
		else
			leave_cpu(clock, task, state);
		clock->totals.lock_waits = clock->reported.lock_waits;
	} else if (has_begun) {
		if (left_cpu_unseen(clock, task))
			expect(clock, false);
		count_up(clock, task, bpf_ktime_get_ns());
		hand_in(clock, task, false);
		if (clock->activity == RUNNABLE)
			turn_runnable(clock, task);
	}
	return 0;
}
