// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/syncsnoop.h"
#include "bpf/fs/aio.h"
#include "bpf/fs/unseen_io.h"
#include "bpf/lib/blocked_syscall.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"
#include "bpf/lib/io_uring.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/syscall.h"

/* Of each task's last sync. One that waits for many writes is never asleep for long. */
TASK_STATE(starts, u64)

/* At the start, so that a sync that never ends is seen too. */
SEC("tp_btf/sys_enter")
int BPF_PROG(entered, struct pt_regs *regs)
{
	struct sync_event *event;
	struct syscall call;
	struct file *file;
	u64 *start;
	u32 slot;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	if (call.kind == SYSCALL_IO_SUBMIT) {
		aio_syscall(&call, 0, false, SLOT_SYSCALL);
		return 0;
	}
	slot = event_buffer_slot(SLOT_SYSCALL);
	event = event_buffer_begin(slot, struct sync_event);
	if (!event)
		return 0;
	event_begin(&event->header, call.task);
	start = starts_try_create(call.task);
	if (start)
		*start = event->header.time;
	event->call = call.kind;
	file = call.kind >= SYSCALL_FSYNC ? file_of_fd(call.task, (int)call.args[0]) : NULL;
	if (file)
		event->path_size = event_buffer_add_path(slot, &file->f_path);
	event_buffer_send(slot);
	return 0;
}

static __always_inline void send_request(const struct async_request *request, u32 cpu_slot)
{
	u32 slot = event_buffer_slot(cpu_slot);
	struct sync_event *event = event_buffer_begin(slot, struct sync_event);
	struct file *file = (void *)request->file;

	if (!event)
		return;
	async_event_begin(&event->header, request);
	event->header.time = request->since;
	event->via = request->via;
	event->call = SYSCALL_SYNC_FILE_RANGE;
	if (request->op != ASYNC_SYNC_FILE_RANGE)
		event->call = request->op == ASYNC_FSYNC ? SYSCALL_FSYNC : SYSCALL_FDATASYNC;
	if (file)
		event->path_size = event_buffer_add_path(slot, &file->f_path);
	event_buffer_send(slot);
}

/* One whose file is yet to be opened by its chain waits for its completion, if it will have one. */
static __always_inline bool async_submitted(void *ctx, struct async_request *request, u32 cpu_slot)
{
	request->is_reported = request->file || request->skips_success;
	if (request->is_reported)
		send_request(request, cpu_slot);
	return request->via == VIA_IO_URING && !request->skips_success;
}

static __always_inline void async_completed(const struct async_request *request, long result,
					    u32 cpu_slot)
{
	if (!request->is_reported)
		send_request(request, cpu_slot);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	const u64 *start = starts_find(task);
	struct syscall call;

	if (!is_in_selected_syscall(&call, task) || call.kind == SYSCALL_IO_SUBMIT)
		return 0;
	return start ? *start : asleep_since(task);
}
