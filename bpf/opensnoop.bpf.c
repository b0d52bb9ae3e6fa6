// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/opensnoop.h"
#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file_call.h"
#include "bpf/lib/scope.h"

#define O_ACCMODE 3

CONFIG(struct opensnoop_config);

#ifndef WITH_CALLERS
static __always_inline bool add_callers(void *ctx, u32 slot, struct task_struct *task)
{
	return true;
}
#endif

static __always_inline bool has_wanted_flags(u32 flags)
{
	return (!config.flags_wanted && !config.access_wanted) || flags & config.flags_wanted ||
	       config.access_wanted >> (flags & O_ACCMODE) & 1;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(opened, struct pt_regs *regs, long result)
{
	struct open_event *event;
	struct open_call open;
	struct syscall call;
	struct file *file;
	u32 slot;

	if ((config.only_failures && result >= 0) || !syscall_select(&call, regs) ||
	    !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	open = open_decode(&call);
	slot = draft_slot(0);
	event = draft_begin(slot, struct open_event);
	if (!event || !has_wanted_flags(open.flags))
		return 0;
	event_begin(&event->header, call.task);
	event->result = (s32)result;
	event->uid = task_uid(call.task);
	event->flags = open.flags;
	event->mode = open.mode;
	file = (config.full_paths || !open.path) && result >= 0 ? file_of_fd(call.task, (int)result)
								: NULL;
	event->path = draft_add_typed_path(
		slot, open.path, config.full_paths && !file && open.path ? call.task : NULL,
		open.dirfd);
	if (file)
		event->opened_size = draft_add_path(slot, &file->f_path);
	if (add_callers(ctx, slot, call.task))
		draft_send(slot);
	return 0;
}
