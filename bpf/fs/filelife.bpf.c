// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/filelife.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall_fexit.h"

#define RENAME_EXCHANGE 2

u64 missed_births SEC(".data.births");

/* A record needs a birth and a death. Only the death counts as its loss, here or in user space. */
static __always_inline void send(u32 slot, enum file_change change)
{
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer ||
	    ring_try_send(&events, buffer->bytes, at_most(buffer->size, sizeof(buffer->bytes))))
		return;
	overflow(OVERFLOW_OWN);
	if (change == FILE_CREATED)
		__sync_fetch_and_add(&missed_births, 1);
	else
		lose(LOSS_RING_FULL);
}

/* An unlink gives a path and no file, so user space matches the changes by path. */
SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct open_syscall first = { .dirfd = AT_FDCWD }, second = first;
	enum file_change change = FILE_UNLINKED;
	struct file_change_event *event;
	struct syscall call;
	u32 slot;

	if (result < 0 || !syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	if (syscall_opens(&call)) {
		first = open_decode(&call);
		second.dirfd = (int)result;
		change = FILE_CREATED;
		if (!(first.flags & O_CREAT) ||
		    !file_was_created(file_of_fd(call.task, second.dirfd)))
			return 0;
	} else if (call.kind == SYSCALL_UNLINK || call.kind == SYSCALL_RENAME) {
		first.path = call.args[0];
		second.path = call.args[1];
	} else {
		first = (struct open_syscall){ call.args[1], (int)call.args[0] };
		second = (struct open_syscall){ call.args[3], (int)call.args[2] };
		if (call.kind == SYSCALL_UNLINKAT && call.args[2] & AT_REMOVEDIR)
			return 0;
	}
	if (call.kind >= SYSCALL_RENAME)
		change = call.kind == SYSCALL_RENAMEAT2 && call.args[4] & RENAME_EXCHANGE
				 ? FILE_EXCHANGED
				 : FILE_RENAMED;
	slot = event_buffer_slot(0);
	event = event_buffer_begin(slot, struct file_change_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	event->change = change;
	event->missed_births = missed_births;
	event->mount_namespace = process_mount_namespace(call.task);
	event->path = event_buffer_add_typed_path(slot, first.path, call.task, first.dirfd);
	if (change != FILE_UNLINKED)
		event->other =
			event_buffer_add_typed_path(slot, second.path, call.task, second.dirfd);
	send(slot, change);
	return 0;
}
