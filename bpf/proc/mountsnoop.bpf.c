// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/mountsnoop.h"
#include "bpf/lib/blocked_syscall.h"
#include "bpf/proc/syscall_fetch.h"
#include "bpf/lib/event.h"
#include "bpf/lib/process.h"
#include "bpf/lib/scope.h"

SEC("tp_btf/sys_exit")
int BPF_PROG(returned, struct pt_regs *regs, long result)
{
	struct mount_event *event;
	struct syscall call;
	u32 slot;

	if (!syscall_select(&call, regs) || !scope_has_task(call.task))
		return 0;
	slot = event_buffer_slot(0);
	event = event_buffer_begin(slot, struct mount_event);
	if (!event)
		return 0;
	event_begin(&event->base.header, call.task);
	event->mount_namespace = process_mount_namespace(call.task);
	event->ppid = parent_pid(call.task);
	parent_comm(call.task, event->parent_comm);
	syscall_read_args(&call, regs);
	syscall_begin(&event->base.call, &call);
	event->base.call.result = result;
	event->base.call.has_result = true;
#pragma unroll
	for (u64 i = 0; i < SYSCALL_ARGS; i++)
		syscall_add_arg(slot, &event->base.call, i, call.task, 0, false);
	event_buffer_send(slot);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return blocked_in_syscall_since(task);
}
