/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * System calls on files, as kinds for syscall_select(): calls of one
 * kind have the same arguments.
 */
#pragma once

#include "bpf/abi/types.h"

enum file_syscall {
	SYSCALL_READ = 1,
	SYSCALL_PREAD,
	SYSCALL_WRITE,
	SYSCALL_PWRITE,
	SYSCALL_SENDFILE,
	SYSCALL_SPLICE,
	SYSCALL_OPEN,
	SYSCALL_CREAT,
	SYSCALL_OPENAT,
	SYSCALL_OPENAT2,
	SYSCALL_OPEN_BY_HANDLE,
	SYSCALL_FSYNC,
	SYSCALL_FSTAT,
	SYSCALL_FSTATAT,
	SYSCALL_UNLINK,
	SYSCALL_UNLINKAT,
	SYSCALL_RENAME,
	SYSCALL_RENAMEAT,
	SYSCALL_RENAMEAT2,
	SYSCALL_MKDIR,
	SYSCALL_RMDIR,
};

/* What a call does to an open file. One that copies is both a read and a write. */
enum file_op_type {
	OP_READ,
	OP_WRITE,
	OP_OPEN,
	OP_FSYNC,
	OP_GETATTR,
};
