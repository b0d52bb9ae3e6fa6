// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/filelife.h"
#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file_call.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"

#define RENAME_EXCHANGE 2

/* An unlink gives a path and no file, so user space matches the changes by path. */
SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct open_call first = { .dirfd = AT_FDCWD }, second = first;
	enum file_change change = FILE_UNLINKED;
	struct file_change_event *event;
	struct syscall call;
	u32 slot;

	if (result < 0 || !syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	if (call_opens(&call)) {
		first = open_decode(&call);
		second.dirfd = (int)result;
		change = FILE_CREATED;
		if (!(first.flags & O_CREAT) ||
		    !file_was_created(file_of_fd(call.task, second.dirfd)))
			return 0;
	} else if (call.kind == CALL_UNLINK || call.kind == CALL_RENAME) {
		first.path = call.args[0];
		second.path = call.args[1];
	} else {
		first = (struct open_call){ call.args[1], (int)call.args[0] };
		second = (struct open_call){ call.args[3], (int)call.args[2] };
		if (call.kind == CALL_UNLINKAT && call.args[2] & AT_REMOVEDIR)
			return 0;
	}
	if (call.kind >= CALL_RENAME)
		change = call.kind == CALL_RENAMEAT2 && call.args[4] & RENAME_EXCHANGE
				 ? FILE_EXCHANGED
				 : FILE_RENAMED;
	slot = draft_slot(0);
	event = draft_begin(slot, struct file_change_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	event->change = change;
	event->mount_namespace = process_mount_namespace(call.task);
	event->path = draft_add_typed_path(slot, first.path, call.task, first.dirfd);
	if (change != FILE_UNLINKED)
		event->other = draft_add_typed_path(slot, second.path, call.task, second.dirfd);
	draft_send(slot);
	return 0;
}
