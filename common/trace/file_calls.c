// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/file_calls.h"

#include "common/trace/syscalls.h"

static const struct {
	u32 groups;
	struct syscall_kind calls;
} table[] = {
	{ FILE_READS, { CALL_READ, "read readv" } },
	{ FILE_READS, { CALL_PREAD, "pread64 preadv preadv2" } },
	{ FILE_WRITES, { CALL_WRITE, "write writev" } },
	{ FILE_WRITES, { CALL_PWRITE, "pwrite64 pwritev pwritev2" } },
	{ FILE_READS | FILE_WRITES, { CALL_SENDFILE, "sendfile sendfile64" } },
	{ FILE_READS | FILE_WRITES, { CALL_SPLICE, "splice copy_file_range" } },
	{ FILE_OPENS, { CALL_OPEN, "open" } },
	{ FILE_OPENS, { CALL_CREAT, "creat" } },
	{ FILE_OPENS, { CALL_OPENAT, "openat" } },
	{ FILE_OPENS, { CALL_OPENAT2, "openat2" } },
	{ FILE_OPENS, { CALL_OPEN_BY_HANDLE, "open_by_handle_at" } },
	{ FILE_FSYNCS, { CALL_FSYNC, "fsync fdatasync" } },
	{ FILE_GETATTRS, { CALL_FSTAT, "fstat fstat64" } },
	{ FILE_GETATTRS, { CALL_FSTATAT, "newfstatat fstatat64 statx" } },
	{ FILE_UNLINKS, { CALL_UNLINK, "unlink" } },
	{ FILE_UNLINKS | FILE_FOLDERS, { CALL_UNLINKAT, "unlinkat" } },
	{ FILE_RENAMES, { CALL_RENAME, "rename" } },
	{ FILE_RENAMES, { CALL_RENAMEAT, "renameat" } },
	{ FILE_RENAMES, { CALL_RENAMEAT2, "renameat2" } },
	{ FILE_FOLDERS, { CALL_MKDIR, "mkdir mkdirat" } },
	{ FILE_FOLDERS, { CALL_RMDIR, "rmdir" } },
};

int probe_select_file_calls(struct probe *probe, u32 groups)
{
	struct syscall_kind chosen[ARRAY_SIZE(table) + 1] = {};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (table[i].groups & groups)
			chosen[count++] = table[i].calls;
	return probe_select_syscalls(probe, chosen);
}
