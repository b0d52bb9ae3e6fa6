// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/opensnoop.h"
#include "bpf/fs/parked_event.h"
#include "bpf/fs/unseen_io.h"
#include "bpf/lib/blocked_syscall.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file_syscall.h"
#include "bpf/lib/io_uring.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall_fexit.h"

#define O_ACCMODE 3

CONFIG(struct opensnoop_config);

#ifndef WITH_CALLERS
static __always_inline bool add_callers(void *ctx, u32 cpu_slot, struct task_struct *task)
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
	struct open_syscall open;
	struct syscall call;
	struct file *file;
	u32 slot;

	if ((config.only_failures && result >= 0) || !syscall_select(&call, regs) ||
	    !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	open = open_decode(&call);
	slot = event_buffer_slot(SLOT_SYSCALL);
	event = event_buffer_begin(slot, struct open_event);
	if (!event || !has_wanted_flags(open.flags))
		return 0;
	event_begin(&event->header, call.task);
	event->result = (s32)result;
	event->uid = task_uid(call.task);
	event->flags = open.flags;
	event->mode = open.mode;
	file = (config.full_paths || !open.path) && result >= 0 ? file_of_fd(call.task, (int)result)
								: NULL;
	event->path = event_buffer_add_typed_path(
		slot, open.path, config.full_paths && !file && open.path ? call.task : NULL,
		open.dirfd);
	if (!add_callers(ctx, SLOT_SYSCALL, call.task))
		return 0;
	if (file)
		event->opened_size = event_buffer_add_path(slot, &file->f_path);
	event_buffer_send(slot);
	return 0;
}

static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	u32 slot = event_buffer_slot(cpu_slot);
	struct open_event *event = event_buffer_begin(slot, struct open_event);

	if (!event || !has_wanted_flags(request->open_flags))
		return false;
	event->uid = task_uid(current_task());
	event->flags = request->open_flags;
	event->mode = request->open_mode;
	event->via = request->via;
	event->path = event_buffer_add_request_path(slot, request, config.full_paths);
	return add_callers(ctx, cpu_slot, current_task()) && event_buffer_park(slot, request);
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	struct file *file = (void *)request->file;
	u32 slot = event_buffer_slot(cpu_slot);
	struct open_event *event;

	if (config.only_failures && result >= 0)
		return;
	event = event_buffer_resume(slot, request);
	if (!event)
		return;
	async_event_begin(&event->header, request);
	event->result = uring_new_fd(request, result);
	event->is_direct = result >= 0 && request->file_slot;
	if (config.full_paths && file)
		event->opened_size = event_buffer_add_path(slot, &file->f_path);
	event_buffer_send(slot);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	struct syscall call;

	if (!is_in_selected_syscall(&call, task))
		return 0;
	/* openat2() has its flags in the task's memory, which an iterator cannot read. */
	if (call.kind != SYSCALL_OPENAT2 && !has_wanted_flags(open_decode(&call).flags))
		return 0;
	return asleep_since(task);
}
