/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Facts about a task, with ids as bpflight's own pid namespace sees them. */
#pragma once

#include "bpf/lib/base.h"

#define PID_NAMESPACE_DEPTH 32

static __always_inline struct task_struct *current_task(void)
{
	return load_config.typed_tasks ? bpf_get_current_task_btf()
				       : (struct task_struct *)bpf_get_current_task();
}

static __always_inline struct upid *pid_at_level(struct pid *pid, u64 level)
{
	return (struct upid *)((char *)&pid->numbers + level * bpf_core_type_size(struct upid));
}

/* 0 for a task outside our namespace. */
GLOBAL u32 number_in_our_namespace(u64 pid_address)
{
	struct pid *pid = (struct pid *)pid_address;
	u32 deepest = BPF_CORE_READ(pid, level);

#pragma nounroll
	for (u32 level = 1; level <= PID_NAMESPACE_DEPTH && level <= deepest; level++) {
		struct upid *upid = pid_at_level(pid, level);

		if (BPF_CORE_READ(upid, ns, ns.inum) == load_config.pidns)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

/* These two are for a task that is known only by its address. */
static __always_inline u32 untyped_task_tid(struct task_struct *task)
{
	if (!load_config.pidns)
		return BPF_CORE_READ(task, pid);
	return number_in_our_namespace((u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline u32 untyped_task_pid(struct task_struct *task)
{
	if (!load_config.pidns)
		return BPF_CORE_READ(task, tgid);
	return number_in_our_namespace((u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline u32 task_pid(struct task_struct *task)
{
	return load_config.pidns ? untyped_task_pid(task) : (u32)KREAD(task, tgid);
}

static __always_inline u32 task_tid(struct task_struct *task)
{
	return load_config.pidns ? untyped_task_tid(task) : (u32)KREAD(task, pid);
}

/* The task's innermost namespace, and its process id there. */
static __always_inline struct upid *task_own_upid(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);

	return pid_at_level(pid, BPF_CORE_READ(pid, level));
}

static __always_inline u32 task_uid(struct task_struct *task)
{
	return KREAD(task, real_cred, uid.val);
}

/* The caller zeroes `comm` first if it is part of a key. */
static __always_inline void task_comm(struct task_struct *task, char comm[COMM_SIZE])
{
	bpf_core_read_str(comm, COMM_SIZE, &task->comm);
}

/* The same without a helper, for a typed pointer and a `comm` that is aligned to 8 bytes. */
static __always_inline void typed_task_comm(struct task_struct *task, char comm[COMM_SIZE])
{
	u64 *words = (u64 *)comm, first, second;

	if (!load_config.typed_tasks) {
		task_comm(task, comm);
		return;
	}
	first = ((u64 *)task->comm)[0];
	second = ((u64 *)task->comm)[1];
	words[0] = first & text_mask(first);
	words[1] = text_nuls(first) ? 0 : second & text_mask(second) & ~0ULL >> 8;
}

static __always_inline bool task_is_idle(struct task_struct *task)
{
	return !KREAD(task, pid);
}

static __always_inline u32 task_state(struct task_struct *task)
{
	struct task_struct___private_state *new = (void *)task;
	struct task_struct___state *old = (void *)task;

	if (bpf_core_field_exists(new->__state))
		return KREAD(new, __state);
	return BPF_CORE_READ(old, state);
}

static __always_inline bool task_in_iowait(struct task_struct *task)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	return load_config.typed_tasks ? BPF_CORE_READ_BITFIELD(task, in_iowait)
				       : BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait);
}

static __always_inline bool task_on_cpu(struct task_struct *task)
{
	struct task_struct___smp *smp = (void *)task;

	if (!bpf_core_field_exists(smp->on_cpu))
		return (u64)task == bpf_get_current_task();
	/* libbpf fits a direct load to the field's size. */
	return load_config.typed_tasks ? smp->on_cpu : BPF_CORE_READ_BITFIELD_PROBED(smp, on_cpu);
}

/*
 * A hash of tasks is keyed by address, and keeps an entry if the kernel skips the program that
 * frees it. So the marks of a descendant carry its process id above their two bits.
 */
static __always_inline u32 descendant_stamp(struct task_struct *task)
{
	return load_config.task_storage ? 0 : (u32)KREAD(task, tgid) << 2;
}

static __always_inline u32 descendant_bits(const u32 *marks, struct task_struct *task)
{
	u32 bits = marks ? *marks ^ descendant_stamp(task) : 0;

	return bits <= (DESCENDS_FROM_TREE | DESCENDS_FROM_COMMAND) ? bits : 0;
}
