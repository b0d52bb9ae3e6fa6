/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a system call that has just returned did to a file. The VFS itself has no tracepoints. */
#pragma once

#include "bpf/lib/file.h"
#include "bpf/lib/shared/file_call.h"
#include "bpf/lib/syscall.h"

struct open_call {
	u64 path; /* 0 for a handle */
	int dirfd;
	u32 flags, mode;
};

struct file_op {
	struct file *file;
	enum file_op_type type;
	u64 bytes; /* that were really moved */
};

static __always_inline bool call_opens(const struct syscall *call)
{
	return call->kind >= CALL_OPEN && call->kind <= CALL_OPEN_BY_HANDLE;
}

static __always_inline bool call_copies(const struct syscall *call)
{
	return call->kind == CALL_SENDFILE || call->kind == CALL_SPLICE;
}

static __always_inline struct open_call open_decode(const struct syscall *call)
{
	const u64 *args = call->args;
	struct open_call open = { args[1], (int)args[0], args[2], args[3] };

	if (call->kind == CALL_OPEN) {
		open = (struct open_call){ args[0], AT_FDCWD, args[1], args[2] };
	} else if (call->kind == CALL_CREAT) {
		open = (struct open_call){ args[0], AT_FDCWD, O_CREAT | O_WRONLY | O_TRUNC,
					   args[1] };
	} else if (call->kind == CALL_OPENAT2) {
		u64 how[2];

		bpf_probe_read_user(how, sizeof(how), (void *)args[2]);
		open.flags = how[0];
		open.mode = how[1];
	} else if (call->kind == CALL_OPEN_BY_HANDLE) {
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
 * descriptor that another thread has closed meanwhile counts as a loss.
 */
static __always_inline bool file_op_find(struct file_op *op, const struct syscall *call,
					 long result, bool second)
{
	int fd = (int)call->args[0];

	*op = (struct file_op){ .type = OP_READ, .bytes = result > 0 ? result : 0 };
	if (call_copies(call)) {
		op->type = second ? OP_WRITE : OP_READ;
		if (call->kind == CALL_SENDFILE ? !second : second)
			fd = (int)(second ? call->args[2] : call->args[1]);
	} else if (second) {
		return false;
	} else if (call->kind == CALL_WRITE || call->kind == CALL_PWRITE) {
		op->type = OP_WRITE;
	} else if (call_opens(call)) {
		*op = (struct file_op){ .type = OP_OPEN };
		fd = (int)result;
	} else if (call->kind == CALL_FSYNC) {
		op->type = OP_FSYNC;
	} else if (call->kind >= CALL_FSTAT) {
		op->type = OP_GETATTR;
		if (call->kind == CALL_FSTATAT && !is_empty_user_string(call->args[1]))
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
	if ((call->kind == CALL_PREAD || call->kind == CALL_PWRITE) &&
	    (s64)syscall_wide_arg(call, 3) != -1)
		return syscall_wide_arg(call, 3);
	if (call->kind == CALL_SPLICE)
		pointer = op->type == OP_READ ? call->args[1] : call->args[3];
	else if (call->kind == CALL_SENDFILE && op->type == OP_READ)
		pointer = call->args[2];
	if (!pointer)
		end = BPF_CORE_READ(file, f_pos);
	else if (call->kind == CALL_SENDFILE && call->abi == ABI_COMPAT)
		bpf_probe_read_user(&end, sizeof(u32), (void *)pointer); /* or its low half */
	else
		bpf_probe_read_user(&end, sizeof(end), (void *)pointer);
	return end > op->bytes ? end - op->bytes : 0;
}
