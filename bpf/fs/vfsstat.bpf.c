// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/vfsstat.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

TOTALS(struct vfs_counts)

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct vfs_counts *counts;
	struct syscall call;
	u32 kind;

	if (result < 0 || !syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	counts = totals();
	if (!counts)
		return 0;
	syscall_read_args(&call, regs);
	kind = call.kind;
	if (kind == SYSCALL_UNLINKAT)
		kind = call.args[2] & AT_REMOVEDIR ? SYSCALL_RMDIR : SYSCALL_UNLINK;
	/* This one program writes them, so it needs no atomics. */
	counts->of[VFS_READ] +=
		kind == SYSCALL_READ || kind == SYSCALL_PREAD || syscall_copies(&call);
	counts->of[VFS_WRITE] +=
		kind == SYSCALL_WRITE || kind == SYSCALL_PWRITE || syscall_copies(&call);
	counts->of[VFS_FSYNC] += kind == SYSCALL_FSYNC;
	counts->of[VFS_OPEN] += syscall_opens(&call);
	counts->of[VFS_CREATE] +=
		syscall_opens(&call) && file_was_created(file_of_fd(call.task, (int)result));
	counts->of[VFS_UNLINK] += kind == SYSCALL_UNLINK;
	counts->of[VFS_MKDIR] += kind == SYSCALL_MKDIR;
	counts->of[VFS_RMDIR] += kind == SYSCALL_RMDIR;
	return 0;
}
