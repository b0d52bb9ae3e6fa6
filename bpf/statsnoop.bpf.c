// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/statsnoop.h"
#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall.h"

CONFIG(struct statsnoop_config);

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct stat_event *event;
	struct syscall call;
	int dirfd = AT_FDCWD;
	u64 path;
	u32 slot;

	if ((config.only_failures && result >= 0) || !syscall_select(&call, regs) ||
	    !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	path = call.args[0];
	if (call.kind >= CALL_NEWFSTATAT) {
		dirfd = (int)call.args[0];
		path = call.kind >= CALL_FSTAT ? 0 : call.args[1];
	}
	slot = draft_slot(0);
	event = draft_begin(slot, struct stat_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	event->error = syscall_error(result);
	event->call = call.kind;
	/* With no path, only the descriptor says which file it was. */
	event->path = draft_add_typed_path(
		slot, path,
		config.full_paths || (dirfd != AT_FDCWD && is_empty_user_string(path)) ? call.task
										       : NULL,
		dirfd);
	draft_send(slot);
	return 0;
}
