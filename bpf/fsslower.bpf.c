// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/draft.h"
#include "bpf/lib/event.h"
#include "bpf/lib/file_timer.h"

static __always_inline void file_op_timed(const struct syscall *call, const struct timed_op *timed)
{
	u32 slot = draft_slot(0);
	struct slow_file_event *event = draft_begin(slot, struct slow_file_event);
	struct file *file = timed->op.file;

	if (!event)
		return;
	event_begin(&event->header, call->task);
	event->latency = timed->latency;
	event->offset = file_op_offset(&timed->op, call);
	event->bytes = timed->op.bytes;
	__builtin_memcpy(event->filesystem, timed->key.filesystem, FS_NAME_SIZE);
	event->op = timed->op.type;
	event->error = timed->error;
	event->path_size = draft_add_path(slot, &file->f_path);
	draft_send(slot);
}
