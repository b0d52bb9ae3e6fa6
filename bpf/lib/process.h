/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A task's process, and that one's parent. */
#pragma once

#include "bpf/lib/task.h"

/* For the fields that vmlinux/process.h adds. */
static __always_inline struct task_struct___process *as_process(struct task_struct *task)
{
	return (void *)task;
}

/* With its pid, this tells a process from every other. It is on bpf_ktime_get_ns()'s clock. */
static __always_inline u64 process_start_time(struct task_struct *task)
{
	struct task_struct___process *leader = (void *)BPF_CORE_READ(task, group_leader);

	return BPF_CORE_READ(leader, start_time);
}

static __always_inline u32 parent_pid(struct task_struct *task)
{
	return untyped_task_pid(BPF_CORE_READ(task, real_parent));
}

static __always_inline void parent_comm(struct task_struct *task, char comm[COMM_SIZE])
{
	task_comm(BPF_CORE_READ(task, real_parent, group_leader), comm);
}

static __always_inline u32 process_mount_namespace(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___shared *)task, nsproxy, mnt_ns, ns.inum);
}
