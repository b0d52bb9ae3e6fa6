// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/statsnoop.h"
#include "bpf/fs/parked_event.h"
#include "bpf/fs/unseen_io.h"
#include "bpf/lib/blocked_syscall.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"
#include "bpf/lib/io_uring.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall_fexit.h"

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
	if (call.kind >= SYSCALL_NEWFSTATAT) {
		dirfd = (int)call.args[0];
		path = call.kind >= SYSCALL_FSTAT ? 0 : call.args[1];
	}
	slot = event_buffer_slot(SLOT_SYSCALL);
	event = event_buffer_begin(slot, struct stat_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	event->error = syscall_error(result);
	event->call = call.kind;
	/* With no path, only the fd says which file it was. */
	event->path = event_buffer_add_typed_path(
		slot, path,
		config.full_paths || (dirfd != AT_FDCWD && is_empty_user_string(path)) ? call.task
										       : NULL,
		dirfd);
	event_buffer_send(slot);
	return 0;
}

static __always_inline struct stat_event *begin_statx(u32 slot, const struct async_request *request)
{
	struct stat_event *event = event_buffer_begin(slot, struct stat_event);

	if (!event)
		return NULL;
	event->call = SYSCALL_STATX;
	event->via = request->via;
	event->path = event_buffer_add_request_path(
		slot, request,
		config.full_paths || (request->fd != AT_FDCWD && has_empty_path(request)));
	return event;
}

/* A path that stays in the user's memory is read at the end, when it has been paged in. */
static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	u32 slot = event_buffer_slot(cpu_slot);

	return has_user_path(request) ||
	       (begin_statx(slot, request) && event_buffer_park(slot, request));
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	u32 slot = event_buffer_slot(cpu_slot);
	struct stat_event *event;

	if (config.only_failures && result >= 0)
		return;
	event = has_user_path(request) ? begin_statx(slot, request)
				       : event_buffer_resume(slot, request);
	if (!event)
		return;
	async_event_begin(&event->header, request);
	event->error = syscall_error(result);
	event_buffer_send(slot);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return blocked_in_syscall_since(task);
}
