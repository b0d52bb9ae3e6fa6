/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * System calls on files, as kinds for syscall_select(): calls of one
 * kind have the same arguments.
 */
#pragma once

#include "bpf/lib/shared/types.h"

enum file_call {
	CALL_READ = 1,
	CALL_PREAD,
	CALL_WRITE,
	CALL_PWRITE,
	CALL_SENDFILE,
	CALL_SPLICE,
	CALL_OPEN,
	CALL_CREAT,
	CALL_OPENAT,
	CALL_OPENAT2,
	CALL_OPEN_BY_HANDLE,
	CALL_FSYNC,
	CALL_FSTAT,
	CALL_FSTATAT,
	CALL_UNLINK,
	CALL_UNLINKAT,
	CALL_RENAME,
	CALL_RENAMEAT,
	CALL_RENAMEAT2,
	CALL_MKDIR,
	CALL_RMDIR,
};

/* What a call does to an open file. One that copies is both a read and a write. */
enum file_op_type {
	OP_READ,
	OP_WRITE,
	OP_OPEN,
	OP_FSYNC,
	OP_GETATTR,
};
