/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Why a task is off its CPU. Its system call is still in the registers that it saved on entering
 * the kernel, so nothing has to be attached to system calls.
 */
#pragma once

#include "bpf/abi/futex.h"
#include "bpf/abi/timeline.h"
#include "bpf/cpu/throttle.h"
#include "bpf/cpu/waits.h"
#include "bpf/lib/file.h"
#include "bpf/lib/task_syscall.h"

#define TASK_PARKED 0x40
#define TASK_WAKING 0x200
#define LOCKS_WALKED 16
#define EBUSY_WORD 16 /* what musl's plain mutexes hold in place of an owner */

#define HELD(reason, tid) ((u64)(reason) << 32 | (tid))

static __always_inline enum sched_state sched_state_of(struct task_struct *task)
{
	u32 state = task_state(task);

	/* Another CPU may have begun to wake it already. */
	if (state == TASK_RUNNING || state == TASK_WAKING)
		return SCHED_RUNNABLE;
	if (state & (TASK_UNINTERRUPTIBLE | TASK_FROZEN))
		return state & TASK_NOLOAD ? SCHED_IDLE_KTHREAD : SCHED_UNINTERRUPTIBLE;
	if (state & TASK_DEAD)
		return SCHED_DEAD;
	if (state & TASK_TRACED_BIT)
		return SCHED_TRACED;
	if (state & TASK_STOPPED_BIT)
		return SCHED_STOPPED;
	return state & TASK_PARKED ? SCHED_PARKED : SCHED_SLEEPING;
}

/* As syscall_of_task() without the arguments, and by plain loads where the kernel allows. */
static __always_inline struct pt_regs *find_call(struct syscall *call, struct task_struct *task)
{
	struct pt_regs *regs = (void *)user_regs_address(task);
	s32 id = regs_syscall_id(regs, load_config.typed_tasks);

	if (id < 0 || syscall_id_number(id) >= SYSCALLS_MAX)
		return NULL;
	call->number = syscall_id_number(id);
	call->abi = regs_syscall_abi(regs, load_config.typed_tasks, task);
	syscall_set_kind(call);
	return regs;
}

/* For the current task. The kernel has just read the futex, so its page is there. */
GLOBAL u64 futex_holder(u64 address, u32 operation, u32 value, u32 is_compat)
{
	u32 command = operation & FUTEX_COMMAND_MASK;
	u32 mutex = operation & FUTEX_PRIVATE_FLAG ? WHY_MUTEX : WHY_SHARED_MUTEX;
	/* pthread_join() waits, as if shared, while a word holds the other thread's id. */
	u64 join = mutex == WHY_SHARED_MUTEX && value ? HELD(WHY_JOIN, value) : 0;
	const struct rwlock_words *rwlock;
	struct futex_words words;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		bpf_probe_read_user(&words.word, sizeof(words.word), (void *)address);
		return HELD(mutex, words.word & FUTEX_TID_MASK);
	}
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return 0;
	if (value & FUTEX_WAITERS)
		return (value & FUTEX_TID_MASK) == EBUSY_WORD ? 0
							      : HELD(mutex, value & FUTEX_TID_MASK);
	if (value < MUTEX_CONTENDED || value > 3)
		return join;
	/* Apart, as a futex may be at either end of its mapping. */
	bpf_probe_read_user(&words.word, sizeof(struct mutex_words), (void *)address);
	if (command == FUTEX_WAIT_BITSET) {
		bpf_probe_read_user(words.before, sizeof(words.before),
				    (char *)address - sizeof(words.before));
		rwlock = (const void *)&words.before[1];
		if (is_contended_rwlock(rwlock))
			return HELD(WHY_RWLOCK, rwlock->writer);
		rwlock = (const void *)&words.before[0];
		if (is_contended_rwlock(rwlock))
			return HELD(WHY_RWLOCK, rwlock->writer);
	}
	if (value == MUTEX_CONTENDED && is_mutex((const void *)&words.word, is_compat))
		return HELD(mutex, ((const struct mutex_words *)&words.word)->owner);
	return join;
}

GLOBAL u32 pid_of_file_lock(u64 node)
{
	struct list_head *link = (struct list_head *)node;

	if (bpf_core_type_exists(struct file_lock_core___split)) {
		struct file_lock_core___split *lock =
			CONTAINER(link, struct file_lock_core___split, flc_list);

		return BPF_CORE_READ(lock, flc_pid);
	}
	struct file_lock___flat *lock = CONTAINER(link, struct file_lock___flat, fl_list);

	return BPF_CORE_READ(lock, fl_pid);
}

/* Any flock is in the way. Of byte ranges, the holder is known if one process has all the others.
 */
GLOBAL u32 file_lock_holder(u64 file_address, u32 waiter, u32 is_flock)
{
	struct file *file = (struct file *)file_address;
	struct inode___wait *inode = (void *)BPF_CORE_READ(file, f_inode);
	struct file_lock_context___wait *locks = BPF_CORE_READ(inode, i_flctx);
	struct list_head *head = &locks->flc_posix, *node;
	u32 holder = 0;

	if (is_flock) {
		head = &locks->flc_flock;
		node = BPF_CORE_READ(head, next);
		return node && node != head ? pid_of_file_lock((u64)node) : 0;
	}
	node = head;
#pragma nounroll
	for (int i = 0; i < LOCKS_WALKED; i++) {
		u32 pid;

		node = BPF_CORE_READ(node, next);
		if (!node || node == head)
			return holder;
		pid = pid_of_file_lock((u64)node);
		if (pid == waiter)
			continue;
		if (holder && pid != holder)
			break;
		holder = pid;
	}
	return 0;
}

static __always_inline u64 holder_in_call(struct syscall *call, struct pt_regs *regs,
					  struct task_struct *task, bool is_current)
{
	u32 command;

	regs_syscall_args(regs, load_config.typed_tasks, call->abi, call->args);
	command = call->args[1];
	if (call->kind == SYSCALL_FUTEX)
		return is_current ? futex_holder(call->args[0], command, call->args[2],
						 call->abi == ABI_COMPAT)
				  : 0;
	if (call->kind == SYSCALL_FCNTL && !fcntl_waits_for_lock(command))
		return 0;
	return HELD(WHY_FILE_LOCK,
		    file_lock_holder((u64)file_of_fd(task, (int)call->args[0]), KREAD(task, tgid),
				     call->kind == SYSCALL_FLOCK));
}

static __always_inline bool task_is_frozen(struct task_struct *task)
{
	struct task_struct___wait *waiter = (void *)task;

	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	if (load_config.typed_tasks ? BPF_CORE_READ_BITFIELD(waiter, frozen)
				    : BPF_CORE_READ_BITFIELD_PROBED(waiter, frozen))
		return true;
	return task_state(task) & TASK_FROZEN || KREAD(task, flags) & PF_FROZEN;
}

/* Sets the reason from `facts->state`. Returns the id of whoever it waits for, or 0. */
static __always_inline u32 explain_wait(union sched_facts *facts, struct task_struct *task,
					bool is_current)
{
	bool blocked = facts->state == SCHED_UNINTERRUPTIBLE;
	struct pt_regs *regs;
	struct syscall call = {};
	u64 held;

	if (facts->state == SCHED_RUNNABLE || facts->state == SCHED_PREEMPTED) {
		facts->reason = task_is_throttled(task) ? WHY_THROTTLED : WHY_UNKNOWN;
		return 0;
	}
	if (facts->state != SCHED_SLEEPING && !blocked)
		return 0;
	facts->io_wait = task_in_iowait(task);
	if (KREAD(task, flags) & (PF_KTHREAD | PF_IO_WORKER))
		return 0;
	if (task_is_frozen(task)) {
		facts->reason = WHY_FROZEN;
		return 0;
	}
	if (blocked && task_stalls_for_memory(task)) {
		facts->reason = WHY_MEMORY;
		return 0;
	}
	regs = find_call(&call, task);
	if (!regs) {
		facts->reason = blocked ? WHY_PAGE_FAULT : WHY_UNKNOWN;
		return 0;
	}
	facts->reason = WHY_CALL;
	facts->call = call.abi << CALL_ABI_SHIFT | call.number;
	if (blocked || !call.kind || call.kind == SYSCALL_SEND)
		return 0;
	held = holder_in_call(&call, regs, task, is_current);
	if (held >> 32 == WHY_FILE_LOCK && (u32)held >= TID_LIMIT)
		held = HELD(WHY_FILE_LOCK, 0);
	if (!held || (u32)held >= TID_LIMIT)
		return 0;
	facts->reason = held >> 32;
	return held;
}
