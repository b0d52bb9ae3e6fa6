// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/vfsstat.h"
#include "bpf/lib/file_call.h"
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
	if (kind == CALL_UNLINKAT)
		kind = call.args[2] & AT_REMOVEDIR ? CALL_RMDIR : CALL_UNLINK;
	/* This one program writes them, so it needs no atomics. */
	counts->of[VFS_READ] += kind == CALL_READ || kind == CALL_PREAD || call_copies(&call);
	counts->of[VFS_WRITE] += kind == CALL_WRITE || kind == CALL_PWRITE || call_copies(&call);
	counts->of[VFS_FSYNC] += kind == CALL_FSYNC;
	counts->of[VFS_OPEN] += call_opens(&call);
	counts->of[VFS_CREATE] +=
		call_opens(&call) && file_was_created(file_of_fd(call.task, (int)result));
	counts->of[VFS_UNLINK] += kind == CALL_UNLINK;
	counts->of[VFS_MKDIR] += kind == CALL_MKDIR;
	counts->of[VFS_RMDIR] += kind == CALL_RMDIR;
	return 0;
}
