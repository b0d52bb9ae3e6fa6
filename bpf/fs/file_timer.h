/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Times system calls and requests on files. The tool defines file_op_timed(). */
#pragma once

#define EVENT_BUFFER_SLOTS (SLOT_INTERRUPT + 1)

#include "bpf/fs/async_file.h"
#include "bpf/lib/blocked_syscall.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/scope.h"
#include "bpf/abi/file_timer.h"
#include "bpf/lib/stopwatch.h"

CONFIG(struct file_timer_config);

struct timed_op {
	struct file_op op;
	struct file_op_key key;
	u64 latency;
	int error;
};

/* It has either a call or a request. */
static __always_inline void file_op_timed(const struct timed_op *timed, const struct syscall *call,
					  const struct async_request *request, u32 cpu_slot);

static __always_inline bool is_named(const char name[FS_NAME_SIZE], const volatile char *wanted)
{
	const volatile u64 *words = (const volatile u64 *)wanted;

	return ((const u64 *)name)[0] == words[0] && ((const u64 *)name)[1] == words[1];
}

/* Fills in its name. */
static __always_inline bool filesystem_is_wanted(char name[FS_NAME_SIZE], struct super_block *sb)
{
	bpf_probe_read_kernel_str(name, FS_NAME_SIZE, BPF_CORE_READ(sb, s_type, name));
	return !config.filesystems[0][0] || is_named(name, config.filesystems[0]) ||
	       is_named(name, config.filesystems[1]);
}

/* Fills in `key`. */
static __always_inline bool op_is_wanted(struct timed_op *timed)
{
	u32 type = file_type(timed->op.file);
	struct file *file;

	if (!config.all_files && type != S_IFREG && (type != S_IFDIR || timed->op.type != OP_FSYNC))
		return false;
	file = type == S_IFREG ? file_underlying(timed->op.file) : timed->op.file;
	timed->key.op = timed->op.type;
	return filesystem_is_wanted(timed->key.filesystem, BPF_CORE_READ(file, f_inode, i_sb));
}

/* Fills in `op` and `key`. */
static __always_inline bool find_wanted_op(struct timed_op *timed, const struct syscall *call,
					   long result, bool second)
{
	return file_op_find(&timed->op, call, result, second) && op_is_wanted(timed);
}

static __always_inline void finish_op(const struct syscall *call, long result, u64 latency,
				      bool second)
{
	struct timed_op timed = { .latency = latency, .error = syscall_error(result) };

	if (!find_wanted_op(&timed, call, result, second))
		return;
	if (latency == UNTIMED)
		lose_for_task_state();
	else
		file_op_timed(&timed, call, NULL, SLOT_SYSCALL);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct syscall call;

	if (!syscall_select(&call, regs) || call.kind > SYSCALL_IO_SUBMIT)
		return 0;
	if (call.kind == SYSCALL_IO_SUBMIT) {
		syscall_read_args(&call, regs);
		aio_syscall(&call, 0, false, SLOT_SUBMISSION);
	} else if (scope_has_task(call.task)) {
		stopwatch_start(call.task);
	}
	return 0;
}

/* Not inlined: its frame and those of AIO's loop would not fit the stack together. */
static __noinline int finish_call(const struct syscall *call, long result, u64 latency)
{
	finish_op(call, result, latency, false);
	finish_op(call, result, latency, true);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct syscall call;
	u64 latency;

	if (!syscall_select(&call, regs))
		return 0;
	if (call.kind >= SYSCALL_INDIRECT)
		return indirect_syscall_returned(&call, regs, result);
	if (!stopwatch_stop(call.task, &latency) || latency < config.min_ns)
		return 0;
	syscall_read_args(&call, regs);
	return finish_call(&call, result, latency);
}

static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	struct timed_op timed = {};

	if (request->op == ASYNC_STATX)
		return request->fd >= 0 && has_empty_path(request);
	return !request->file || !request_op_find(&timed.op, request, -EINPROGRESS, false) ||
	       op_is_wanted(&timed);
}

static __always_inline void finish_request(const struct async_request *request, long result,
					   bool second, u32 cpu_slot)
{
	struct timed_op timed = { .key.via = request->via,
				  .latency = request->ended - request->since,
				  .error = syscall_error(result) };

	if (timed.latency < config.min_ns || !request_op_find(&timed.op, request, result, second) ||
	    !op_is_wanted(&timed))
		return;
	if (request->is_upper_bound)
		async_note(NOTE_UPPER_BOUND);
	file_op_timed(&timed, NULL, request, cpu_slot);
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	finish_request(request, result, false, cpu_slot);
	finish_request(request, result, true, cpu_slot);
}

/* An open has no file yet. Its lookup has come as far as that, or a directory on the way. */
static __always_inline bool opens_wanted_file(struct task_struct *task)
{
	struct task_struct___lookup *opener = (void *)task;
	struct dentry *dentry = BPF_CORE_READ(opener, nameidata, path.dentry);
	u32 type = inode_type(BPF_CORE_READ(dentry, d_inode));
	struct file_op_key key = {};

	return (type == S_IFREG || type == S_IFDIR) &&
	       filesystem_is_wanted(key.filesystem, BPF_CORE_READ(dentry, d_sb));
}

static __always_inline bool is_in_wanted_op(const struct syscall *call, bool second)
{
	struct timed_op timed = {};

	return find_wanted_op(&timed, call, -EINPROGRESS, second);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	struct syscall call;

	if (!is_in_selected_syscall(&call, task) || call.kind >= SYSCALL_INDIRECT)
		return 0;
	/* The path cannot be read from here, but an fd of a regular file goes with none. */
	if (call.kind == SYSCALL_FSTATAT)
		call.kind = SYSCALL_FSTAT;
	if (syscall_opens(&call) ? !opens_wanted_file(task)
				 : !is_in_wanted_op(&call, false) && !is_in_wanted_op(&call, true))
		return 0;
	return if_older_than(stopwatch_since(task) ?: asleep_since(task), config.min_ns);
}
