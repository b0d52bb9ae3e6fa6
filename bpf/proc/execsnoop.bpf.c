// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/execsnoop.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/scratch.h"
#include "bpf/lib/syscall.h"

#define FAILED_ARGS_MAX 4096

struct event_buffer {
	u64 argv;
	u64 pointer_size;
	struct exec_event event;
	char text[PATH_SIZE + EXEC_ARGS_SIZE + 2]; /* for failures the loader adds room */
};

enum {
	SLOT_SUCCESS,
	SLOT_FAILURE,
	CPU_SLOTS
};

CONFIG(struct execsnoop_config);
SCRATCH(event_buffer, CPU_SLOTS)

static __always_inline struct event_buffer *begin(struct task_struct *task, u32 slot, int error)
{
	struct task_struct *parent = BPF_CORE_READ(task, real_parent, group_leader);
	u32 ppid = untyped_task_pid(parent);
	struct event_buffer *buffer = event_buffer_at(slot);

	if (!buffer || (config.by_ppid && ppid != config.ppid))
		return NULL;
	buffer->event = (struct exec_event){
		.ppid = ppid,
		.uid = task_uid(task),
		.cpu = bpf_get_smp_processor_id(),
		.error = error,
	};
	event_begin(&buffer->event.header, task);
	task_comm(parent, buffer->event.parent_comm);
	return buffer;
}

static __always_inline char *text_of(struct exec_event *event)
{
	return (char *)(event + 1);
}

static __always_inline void set_filename_size(struct exec_event *event, long size)
{
	event->filename_size = size > 0 ? size : 1;
	event->truncated = size <= 0 || size == PATH_SIZE;
}

static __always_inline char *args_end(struct exec_event *event)
{
	return text_of(event) +
	       at_most((u64)event->filename_size + event->args_size, PATH_SIZE + EXEC_ARGS_SIZE);
}

static __always_inline void send(struct exec_event *event)
{
	event_send(&event->header,
		   sizeof(*event) + at_most((u64)event->filename_size + event->args_size,
					    PATH_SIZE + EXEC_ARGS_SIZE));
}

/* Every route ends here, and the kernel has just written the arguments to the new stack. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(succeeded, struct task_struct *task, int old_tid, struct linux_binprm *binprm)
{
	struct event_buffer *buffer;
	struct exec_event *event;
	u64 start, whole, size;

	if (!scope_has_task(task))
		return 0;
	buffer = begin(task, event_buffer_slot(SLOT_SUCCESS), 0);
	if (!buffer)
		return 0;
	event = &buffer->event;
	set_filename_size(event, bpf_probe_read_kernel_str(buffer->text, PATH_SIZE,
							   BPF_CORE_READ(binprm, filename)));
	start = KREAD(task, mm, arg_start);
	whole = KREAD(task, mm, arg_end) - start;
	size = at_most(whole, EXEC_ARGS_SIZE);
	if (!bpf_probe_read_user(text_of(event) + at_most(event->filename_size, PATH_SIZE), size,
				 (void *)start))
		event->args_size = size;
	event->truncated |= event->args_size < whole;
	send(event);
	return 0;
}

GLOBAL int copy_argument(u32 slot)
{
	struct event_buffer *buffer = event_buffer_at(slot);
	struct exec_event *event;
	u64 pointer = 0, room;
	long size = -1;

	if (!buffer || !buffer->argv)
		return false;
	event = &buffer->event;
	room = at_most(EXEC_ARGS_SIZE - event->args_size, EXEC_ARGS_SIZE);
	if (!bpf_probe_read_user(&pointer, at_most(buffer->pointer_size, 8),
				 (void *)buffer->argv)) {
		if (!pointer)
			return false;
		size = read_user_string(args_end(event), room + 1, pointer);
	}
	if (size <= 0 || (u64)size > room) {
		event->args_size += size > 0 ? room : 0;
		event->truncated = true;
		return false;
	}
	event->args_size += size;
	buffer->argv += buffer->pointer_size;
	return true;
}

DEFINE_LOOP(copy_arguments, copy_argument, FAILED_ARGS_MAX)

/*
 * A failed exec leaves the caller's registers and memory as they were, so no program is needed at
 * the entry.
 */
SEC("?tp_btf/sys_exit")
int BPF_PROG(failed, struct pt_regs *regs, long result)
{
	struct syscall call;
	struct event_buffer *buffer;
	u64 filename;
	u32 slot;
	bool at;

	if ((int)result >= 0 || (int)result == -ERESTARTNOINTR)
		return 0;
	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	syscall_read_args(&call, regs);
	at = call.kind == SYSCALL_EXECVEAT;
	slot = event_buffer_slot(SLOT_FAILURE);
	buffer = begin(call.task, slot, -(int)result);
	if (!buffer)
		return 0;
	filename = at ? call.args[1] : call.args[0];
	buffer->argv = at ? call.args[2] : call.args[1];
	buffer->pointer_size = call.abi == ABI_NATIVE ? 8 : 4;
	set_filename_size(&buffer->event, read_user_string(buffer->text, PATH_SIZE, filename));
	if (!copy_arguments(slot))
		buffer->event.truncated = true;
	send(&buffer->event);
	return 0;
}
