/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The BPF side of tools/fs/lib/unseen_io.c. */
#pragma once

#include "bpf/abi/async_io.h"
#include "bpf/abi/unseen_io.h"
#include "bpf/lib/file.h"
#include "bpf/lib/mmap_lock.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall.h"

#define PROT_EXEC 0x4
#define MAP_ANONYMOUS 0x20
#define MAP_DENYWRITE 0x800 /* the dynamic loader sets it */
#define MAPPED_DEPTH_MAX 32

struct mapped_file mapped_file SEC(".data.mapped_file");

/* Up to eight bytes, with the NUL. */
static __always_inline bool name_is(u64 name, const char wanted[8])
{
	u64 word;

	__builtin_memcpy(&word, wanted, sizeof(word));
	return text_starts_as(name, word);
}

/* By the first name of its path within its filesystem. A memfd has none. */
static __always_inline bool is_data_file(struct dentry *dentry)
{
	struct dentry *top = NULL;
	u64 name = 0;

#pragma nounroll
	for (int i = 0; i < MAPPED_DEPTH_MAX; i++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (parent == dentry)
			break;
		top = dentry;
		dentry = parent;
	}
	bpf_probe_read_kernel_str(&name, sizeof(name), BPF_CORE_READ(top, d_name.name));
#define IS_NOT(directory) &&!name_is(name, directory "\0\0\0\0")
	return top SYSTEM_DIRECTORIES(IS_NOT);
}

GLOBAL int see_mapping(int fd)
{
	struct task_struct *task = current_task();
	struct dentry *dentry;
	struct file *file;

	if (!scope_has_task(task))
		return 0;
	file = file_of_fd(task, fd);
	dentry = BPF_CORE_READ(file, f_path.dentry);
	if (file_type(file) != S_IFREG || !is_data_file(dentry))
		return 0;
	mapped_file.pid = task_pid(task);
	task_comm(task, mapped_file.comm);
	bpf_probe_read_kernel_str(mapped_file.name, sizeof(mapped_file.name),
				  BPF_CORE_READ(dentry, d_name.name));
	mapped_file.is_set = true;
	return 0;
}

/* For an mmap() that has returned. A 32-bit program's has its arguments elsewhere. */
static __always_inline void mmap_syscall(const struct syscall *call, long result)
{
	if (!(call->args[3] & (MAP_ANONYMOUS | MAP_DENYWRITE)) && !(call->args[2] & PROT_EXEC) &&
	    !mapped_file.is_set && !syscall_error(result) &&
	    (call->kind == SYSCALL_MMAP2 || call->abi != ABI_COMPAT))
		see_mapping((int)call->args[4]);
}

SEC("iter/task")
int list_file_users(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	union {
		struct file_user user;
		u64 comm;
	} found = {};

	if (!task || !scope_covers_task(task))
		return 0;
	task_comm(task, found.user.comm);
	found.user.pid = task_pid(task);
	if (KREAD(task, flags) & PF_KTHREAD) {
		found.user.is_nfsd = name_is(found.comm, "nfsd\0\0\0");
		if (!found.user.is_nfsd)
			return 0;
	} else if ((!load_config.scope.by_tid && task_tid(task) != found.user.pid) ||
		   mmap_is_contended((u64)BPF_CORE_READ(task, mm))) {
		return 0;
	}
	bpf_seq_write(seq, &found, sizeof(found.user));
	return 0;
}
