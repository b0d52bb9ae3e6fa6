/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a system call that has just returned did to a file. The VFS itself has no tracepoints. */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/abi/file_syscall.h"
#include "bpf/lib/syscall.h"

struct open_syscall {
	u64 path; /* 0 for a handle */
	int dirfd;
	u32 flags, mode;
};

struct file_op {
	struct file *file;
	enum file_op_type type;
	u64 bytes; /* that were really moved */
};

static __always_inline bool syscall_opens(const struct syscall *call)
{
	return call->kind >= SYSCALL_OPEN && call->kind <= SYSCALL_OPEN_BY_HANDLE;
}

static __always_inline bool syscall_copies(const struct syscall *call)
{
	return call->kind == SYSCALL_SENDFILE || call->kind == SYSCALL_SPLICE;
}

static __always_inline struct open_syscall open_decode(const struct syscall *call)
{
	const u64 *args = call->args;
	struct open_syscall open = { args[1], (int)args[0], args[2], args[3] };

	if (call->kind == SYSCALL_OPEN) {
		open = (struct open_syscall){ args[0], AT_FDCWD, args[1], args[2] };
	} else if (call->kind == SYSCALL_CREAT) {
		open = (struct open_syscall){ args[0], AT_FDCWD, O_CREAT | O_WRONLY | O_TRUNC,
					      args[1] };
	} else if (call->kind == SYSCALL_OPENAT2) {
		u64 how[2];

		bpf_probe_read_user(how, sizeof(how), (void *)args[2]);
		open.flags = how[0];
		open.mode = how[1];
	} else if (call->kind == SYSCALL_OPEN_BY_HANDLE) {
		open.path = open.mode = 0;
	}
	/* Otherwise the register holds whatever it held before. */
	if (!(open.flags & (O_CREAT | O_TMPFILE_BIT)))
		open.mode = 0;
	return open;
}

static __always_inline bool file_was_created(struct file *file)
{
	return BPF_CORE_READ(file, f_mode) & FMODE_CREATED;
}

/*
 * The call's operation, or with `second` the write of one that copies. False if there is none. A
 * file descriptor that another thread has closed meanwhile counts as a loss.
 */
static __always_inline bool file_op_find(struct file_op *op, const struct syscall *call,
					 long result, bool second)
{
	int fd = (int)call->args[0];

	*op = (struct file_op){ .type = OP_READ, .bytes = result > 0 ? result : 0 };
	if (syscall_copies(call)) {
		op->type = second ? OP_WRITE : OP_READ;
		if (call->kind == SYSCALL_SENDFILE ? !second : second)
			fd = (int)(second ? call->args[2] : call->args[1]);
	} else if (second) {
		return false;
	} else if (call->kind == SYSCALL_WRITE || call->kind == SYSCALL_PWRITE) {
		op->type = OP_WRITE;
	} else if (syscall_opens(call)) {
		*op = (struct file_op){ .type = OP_OPEN };
		fd = (int)result;
	} else if (call->kind == SYSCALL_FSYNC) {
		op->type = OP_FSYNC;
	} else if (call->kind >= SYSCALL_FSTAT) {
		op->type = OP_GETATTR;
		if (call->kind == SYSCALL_FSTATAT && !is_empty_user_string(call->args[1]))
			return false;
	}
	if (fd < 0)
		return false;
	op->file = file_of_fd(call->task, fd);
	if (!op->file && result >= 0)
		lose(LOSS_UNMATCHED);
	return op->file;
}

/* Where a read or write began. */
static __always_inline u64 file_op_offset(const struct file_op *op, const struct syscall *call)
{
	struct file *file = op->file;
	u64 pointer = 0, end = 0;

	if (op->type > OP_WRITE)
		return 0;
	if ((call->kind == SYSCALL_PREAD || call->kind == SYSCALL_PWRITE) &&
	    (s64)syscall_wide_arg(call, 3) != -1)
		return syscall_wide_arg(call, 3);
	if (call->kind == SYSCALL_SPLICE)
		pointer = op->type == OP_READ ? call->args[1] : call->args[3];
	else if (call->kind == SYSCALL_SENDFILE && op->type == OP_READ)
		pointer = call->args[2];
	if (!pointer)
		end = BPF_CORE_READ(file, f_pos);
	else if (call->kind == SYSCALL_SENDFILE && call->abi == ABI_COMPAT)
		bpf_probe_read_user(&end, sizeof(u32), (void *)pointer); /* or its low half */
	else
		bpf_probe_read_user(&end, sizeof(end), (void *)pointer);
	return end > op->bytes ? end - op->bytes : 0;
}
