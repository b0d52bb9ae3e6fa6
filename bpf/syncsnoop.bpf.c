// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/syncsnoop.h"
#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall.h"

/* At the start, so that a sync that never ends is seen too. */
SEC("tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct sync_event *event;
	struct syscall call;
	struct file *file;
	u32 slot;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	slot = draft_slot(0);
	event = draft_begin(slot, struct sync_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	event->call = call.kind;
	file = call.kind >= CALL_FSYNC ? file_of_fd(call.task, (int)call.args[0]) : NULL;
	if (file)
		event->path_size = draft_add_path(slot, &file->f_path);
	draft_send(slot);
	return 0;
}
