// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/lib/file_syscalls.h"

#include "bpf/abi/async_io.h"
#include "tools/lib/syscalls.h"

static const struct {
	u32 groups;
	struct syscall_kind calls;
} table[] = {
	{ FILE_READS, { SYSCALL_READ, "read readv" } },
	{ FILE_READS, { SYSCALL_PREAD, "pread64 preadv preadv2" } },
	{ FILE_WRITES, { SYSCALL_WRITE, "write writev" } },
	{ FILE_WRITES, { SYSCALL_PWRITE, "pwrite64 pwritev pwritev2" } },
	{ FILE_READS | FILE_WRITES, { SYSCALL_SENDFILE, "sendfile sendfile64" } },
	{ FILE_READS | FILE_WRITES, { SYSCALL_SPLICE, "splice copy_file_range" } },
	{ FILE_OPENS, { SYSCALL_OPEN, "open" } },
	{ FILE_OPENS, { SYSCALL_CREAT, "creat" } },
	{ FILE_OPENS, { SYSCALL_OPENAT, "openat" } },
	{ FILE_OPENS, { SYSCALL_OPENAT2, "openat2" } },
	{ FILE_OPENS, { SYSCALL_OPEN_BY_HANDLE, "open_by_handle_at" } },
	{ FILE_FSYNCS, { SYSCALL_FSYNC, "fsync fdatasync" } },
	{ FILE_GETATTRS, { SYSCALL_FSTAT, "fstat fstat64" } },
	{ FILE_GETATTRS, { SYSCALL_FSTATAT, "newfstatat fstatat64 statx" } },
	{ FILE_UNLINKS, { SYSCALL_UNLINK, "unlink" } },
	{ FILE_UNLINKS | FILE_DIRECTORIES, { SYSCALL_UNLINKAT, "unlinkat" } },
	{ FILE_RENAMES, { SYSCALL_RENAME, "rename" } },
	{ FILE_RENAMES, { SYSCALL_RENAMEAT, "renameat" } },
	{ FILE_RENAMES, { SYSCALL_RENAMEAT2, "renameat2" } },
	{ FILE_DIRECTORIES, { SYSCALL_MKDIR, "mkdir mkdirat" } },
	{ FILE_DIRECTORIES, { SYSCALL_RMDIR, "rmdir" } },
	{ FILE_INDIRECT, { SYSCALL_IO_SUBMIT, "io_submit" } },
	{ FILE_INDIRECT,
	  { SYSCALL_IO_GETEVENTS, "io_getevents io_pgetevents io_pgetevents_time64" } },
	{ FILE_INDIRECT, { SYSCALL_IO_DESTROY, "io_destroy" } },
	{ FILE_INDIRECT, { SYSCALL_MMAP, "mmap" } },
	{ FILE_INDIRECT, { SYSCALL_MMAP2, "mmap2" } },
};

int object_select_file_syscalls(struct object *object, u32 groups)
{
	struct syscall_kind chosen[ARRAY_SIZE(table) + 1] = {};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (table[i].groups & groups)
			chosen[count++] = table[i].calls;
	return object_select_syscalls(object, chosen);
}
