/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Lists every thread with the call that it is in, and every file that can link it to another.
 * Nothing is attached. A holder may be anywhere, so the scope only marks threads.
 */
#pragma once

#include "bpf/lib/asleep_since.h"
#include "bpf/lib/mmap_lock.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/task_syscall.h"
#include "bpf/lock/seen_file.h"

CONFIG(struct waitchain_config);

static struct seen_thread thread;

static __always_inline enum thread_state state_of(struct task_struct *task)
{
	struct task_struct___wait *waiter = (void *)task;
	u32 state = task_state(task);

	if (state & TASK_TRACED_BIT)
		return THREAD_TRACED;
	if (state & TASK_STOPPED_BIT)
		return THREAD_STOPPED;
	if (state == TASK_RUNNING)
		return THREAD_RUNNING;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	if (BPF_CORE_READ_BITFIELD_PROBED(waiter, frozen) || state & TASK_FROZEN ||
	    BPF_CORE_READ(task, flags) & PF_FROZEN)
		return THREAD_FROZEN;
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
		       ? THREAD_UNINTERRUPTIBLE
		       : THREAD_ASLEEP;
}

/* It has a terminal, and a process group that is not the session leader's. */
GLOBAL int is_shell_job(u64 task_address)
{
	struct task_struct___wait *task = (void *)task_address;
	struct signal_struct___terminal *signal = BPF_CORE_READ(task, signal);
	u64 *pids = (u64 *)&signal->pids, group, session;

	if (!BPF_CORE_READ(signal, tty))
		return false;
	bpf_probe_read_kernel(&group, sizeof(group),
			      pids + bpf_core_enum_value(enum pid_type, PIDTYPE_PGID));
	bpf_probe_read_kernel(&session, sizeof(session),
			      pids + bpf_core_enum_value(enum pid_type, PIDTYPE_SID));
	return group != session;
}

/* The filesystem of the call's file, or of the path that it is looking up. */
GLOBAL u32 frozen_device(u64 task_address, u64 inode_address)
{
	struct task_struct___lookup *task = (void *)task_address;
	struct inode *inode = (struct inode *)inode_address;
	struct super_block *sb = inode ? BPF_CORE_READ(inode, i_sb)
				       : BPF_CORE_READ(task, nameidata, path.dentry, d_sb);
	struct super_block___freeze *freeze = (void *)sb;

	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	return BPF_CORE_READ_BITFIELD_PROBED(freeze, s_writers.frozen) ? BPF_CORE_READ(sb, s_dev)
								       : 0;
}

GLOBAL int see_identity(u64 task_address)
{
	struct task_struct *task = (struct task_struct *)task_address;
	struct task_struct___wait *waiter = (void *)task;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));

	thread.pid = untyped_task_pid(task);
	thread.tid = untyped_task_tid(task);
	thread.ppid = untyped_task_pid(BPF_CORE_READ(task, real_parent));
	thread.inner_tid = BPF_CORE_READ(own, nr);
	thread.pidns = BPF_CORE_READ(own, ns, ns.inum);
	task_comm(task, thread.comm);
	thread.started = BPF_CORE_READ((struct task_struct___process *)task, start_time);
	thread.switches = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
	thread.cgroup = cgroup_id(task_cgroup(task, &config.hierarchy));
	thread.thread_pointer = task_thread_pointer(task, false);
	thread.exit_futex = (u64)BPF_CORE_READ(waiter, clear_child_tid);
	thread.in_vfork = BPF_CORE_READ(waiter, vfork_done);
	thread.memory_is_locked = mmap_is_contended((u64)BPF_CORE_READ(task, mm));
	if (thread.state == THREAD_TRACED)
		thread.tracer = untyped_task_pid(BPF_CORE_READ(waiter, parent));
	if (thread.state == THREAD_STOPPED)
		thread.stop_signal = BPF_CORE_READ(waiter, jobctl) & JOBCTL_STOP_SIGMASK;
	thread.is_shell_job = is_shell_job(task_address);
	return 0;
}

static __always_inline void see_syscall(struct task_struct *task)
{
	struct syscall call;

	if (!syscall_of_task(&call, task))
		return;
	thread.in_syscall = true;
	thread.syscall = call.number;
	thread.abi = call.abi;
	thread.call = call.kind;
	__builtin_memcpy(thread.args, call.args, sizeof(thread.args));
	if (call.kind == CALL_OTHER || call.kind > CALL_ON_FD)
		return;
	see_file((u64)file_of_fd(task, (int)call.args[0]));
	bpf_probe_read_kernel(&thread.file, sizeof(seen), &seen);
}

SEC("iter/task")
int list_threads_required(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	u64 since;

	if (!task || KREAD(task, flags) & (PF_KTHREAD | PF_EXITING) || !task_tid(task))
		return 0;
	__builtin_memset(&thread, 0, sizeof(thread));
	thread.state = state_of(task);
	thread.in_scope = scope_covers_task(task);
	thread.in_iowait = task_in_iowait(task);
	since = asleep_since(task);
	thread.asleep_since = since == SINCE_UNKNOWN ? 0 : since;
	see_identity(address_of(task));
	see_syscall(task);
	if (thread.state == THREAD_UNINTERRUPTIBLE)
		thread.frozen_device = frozen_device(address_of(task), thread.file.inode);
	bpf_seq_write(seq, &thread, sizeof(thread));
	return 0;
}

static struct open_file listed;
static char unix_name[UNIX_NAME_SIZE + 4];

static __always_inline u32 see_unix_name(void)
{
	if (!seen.bound)
		return 0;
	__builtin_memset(unix_name, 0, sizeof(unix_name));
	read_unix_name(unix_name, (void *)seen.bound);
	return sizeof(unix_name);
}

SEC("iter/task_file")
int list_files_required(struct bpf_iter__task_file *ctx)
{
	struct bpf_iter__task_file___numbered *numbered = (void *)ctx;
	struct seq_file *seq = numbered->meta->seq;
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;

	if (!task || !file)
		return 0;
	see_file(address_of(file));
	see_locks(task);
	if (seen.class == FILE_OTHER && !nr_held)
		return 0;
	bpf_probe_read_kernel(&listed.file, sizeof(seen), &seen);
	listed.pid = task_pid(task);
	listed.fd = numbered->fd;
	listed.nr_locks = nr_held;
	listed.name_size = seen.listens || !seen.peer ? see_unix_name() : 0;
	bpf_seq_write(seq, &listed, sizeof(listed));
	if (listed.name_size)
		bpf_seq_write(seq, unix_name, sizeof(unix_name));
	if (nr_held)
		bpf_seq_write(seq, held, at_most(nr_held * sizeof(held[0]), sizeof(held)));
	return 0;
}
