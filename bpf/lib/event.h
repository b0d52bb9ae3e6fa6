/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The stream of an event tool: records of any length that start with an event_header. */
#pragma once

#include "bpf/lib/ring.h"
#include "bpf/abi/event.h"
#include "bpf/lib/task.h"

RING(events);

static __always_inline void event_begin(struct event_header *header, struct task_struct *task)
{
	header->time = bpf_ktime_get_ns();
	header->pid = task_pid(task);
	header->tid = task_tid(task);
	task_comm(task, header->comm);
}

static __always_inline void event_send(struct event_header *header, u64 size)
{
	ring_send(&events, header, size);
}
