/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/lib/file_syscall.h. */
#pragma once

#include "bpf/abi/file_syscall.h"
#include "common/loader/object.h"

enum file_syscalls {
	FILE_READS = 1,
	FILE_WRITES = 2,
	FILE_OPENS = 4,
	FILE_FSYNCS = 8,
	FILE_GETATTRS = 16,
	FILE_UNLINKS = 32,
	FILE_RENAMES = 64,
	FILE_DIRECTORIES = 128,
	FILE_INDIRECT = 256, /* those of AIO, and mmap() */
};

/* What the tools that watch only file syscalls have to say in their help. */
#define FILE_SYSCALLS_MISS "io_uring, AIO, mapped files and nfsd make no such system calls"

int object_select_file_syscalls(struct object *object, u32 groups);
