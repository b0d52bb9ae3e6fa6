/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For the tools that count or time reads and writes: requests as operations on files. */
#pragma once

#include "bpf/fs/aio.h"
#include "bpf/fs/unseen_io.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/io_uring.h"

/* As file_op_find(), for a request that has completed. */
static __always_inline bool request_op_find(struct file_op *op, const struct async_request *request,
					    long result, bool second)
{
	*op = (struct file_op){ (void *)request->file, OP_READ, result > 0 ? result : 0 };
	if (request->op == ASYNC_SPLICE) {
		op->type = second ? OP_WRITE : OP_READ;
		op->file = (void *)(second ? request->file : request->input_file);
	} else if (second) {
		return false;
	} else if (request->op == ASYNC_WRITE) {
		op->type = OP_WRITE;
	} else if (request->op == ASYNC_OPEN) {
		op->type = OP_OPEN;
		op->bytes = 0;
	} else if (request->op == ASYNC_STATX) {
		op->type = OP_GETATTR;
	} else if (request->op != ASYNC_READ) {
		op->type = OP_FSYNC;
	}
	if (!op->file && result >= 0)
		lose(LOSS_UNMATCHED);
	return op->file;
}

static __always_inline u64 request_op_offset(const struct file_op *op,
					     const struct async_request *request)
{
	bool is_output = request->op == ASYNC_SPLICE && op->type == OP_WRITE;
	s64 offset = is_output ? request->offsets[1] : request->offsets[0];
	struct file *file = op->file;
	u64 end;

	if (op->type > OP_WRITE)
		return 0;
	if (offset != -1)
		return offset;
	end = BPF_CORE_READ(file, f_pos);
	return end > op->bytes ? end - op->bytes : 0;
}

/* For a kind from SYSCALL_INDIRECT on. */
static __always_inline int indirect_syscall_returned(struct syscall *call, struct pt_regs *regs,
						     long result)
{
	syscall_read_args(call, regs);
	if (call->kind >= SYSCALL_MMAP)
		mmap_syscall(call, result);
	else
		aio_syscall(call, result, true, SLOT_SYSCALL);
	return 0;
}
