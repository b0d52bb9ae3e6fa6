// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/fs/file_timer.h"
#include "bpf/lib/event_buffer.h"
#include "bpf/lib/event.h"

static __always_inline void file_op_timed(const struct timed_op *timed, const struct syscall *call,
					  const struct async_request *request, u32 cpu_slot)
{
	u32 slot = event_buffer_slot(cpu_slot);
	struct slow_file_event *event = event_buffer_begin(slot, struct slow_file_event);
	struct file *file = timed->op.file;

	if (!event)
		return;
	if (call) {
		event_begin(&event->header, call->task);
		event->offset = file_op_offset(&timed->op, call);
	} else {
		async_event_begin(&event->header, request);
		event->offset = request_op_offset(&timed->op, request);
		event->via = request->via;
		event->is_upper_bound = request->is_upper_bound;
	}
	event->latency = timed->latency;
	event->bytes = timed->op.bytes;
	__builtin_memcpy(event->filesystem, timed->key.filesystem, FS_NAME_SIZE);
	event->op = timed->op.type;
	event->error = timed->error;
	event->path_size = event_buffer_add_path(slot, &file->f_path);
	event_buffer_send(slot);
}
