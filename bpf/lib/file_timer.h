/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Times system calls on files. The tool defines file_op_timed(). */
#pragma once

#include "bpf/lib/file_call.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/shared/file_timer.h"
#include "bpf/lib/stopwatch.h"

CONFIG(struct file_timer_config);

struct timed_op {
	struct file_op op;
	struct file_op_key key;
	u64 latency;
	int error;
};

static __always_inline void file_op_timed(const struct syscall *call, const struct timed_op *timed);

static __always_inline bool is_named(const char name[FS_NAME_SIZE], const volatile char *wanted)
{
	const volatile u64 *words = (const volatile u64 *)wanted;

	return ((const u64 *)name)[0] == words[0] && ((const u64 *)name)[1] == words[1];
}

static __always_inline void finish_op(const struct syscall *call, long result, u64 latency,
				      bool second)
{
	struct timed_op timed = { .latency = latency, .error = syscall_error(result) };
	struct file *file;
	u32 type;

	if (!file_op_find(&timed.op, call, result, second))
		return;
	type = file_type(timed.op.file);
	if (!config.all_files && type != S_IFREG && (type != S_IFDIR || timed.op.type != OP_FSYNC))
		return;
	file = type == S_IFREG ? file_underlying(timed.op.file) : timed.op.file;
	timed.key.op = timed.op.type;
	bpf_probe_read_kernel_str(timed.key.filesystem, FS_NAME_SIZE,
				  BPF_CORE_READ(file, f_inode, i_sb, s_type, name));
	if (!config.filesystems[0][0] || is_named(timed.key.filesystem, config.filesystems[0]) ||
	    is_named(timed.key.filesystem, config.filesystems[1]))
		file_op_timed(call, &timed);
}

SEC("tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct syscall call;

	if (syscall_select(&call, regs) && scope_has_task(call.task))
		stopwatch_start(call.task);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct syscall call;
	u64 latency;

	if (!syscall_select(&call, regs) || !stopwatch_stop(call.task, &latency) ||
	    latency < config.min_ns)
		return 0;
	syscall_read_args(&call, regs);
	finish_op(&call, result, latency, false);
	finish_op(&call, result, latency, true);
	return 0;
}
