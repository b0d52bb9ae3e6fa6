// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/runqslower.h"
#include "bpf/lib/event.h"
#include "bpf/cpu/throttle.h"

#define SPAN_EXTRA                 \
	struct throttle_mark mark; \
	bool throttled;
#include "bpf/cpu/runq.h"

CONFIG(struct runqslower_config);

static __always_inline void wait_began(struct task_struct *task, struct span *wait)
{
	wait->throttled = throttle_begin(&wait->mark, task);
}

static __always_inline void wait_ended(struct task_struct *task, const struct span *wait,
				       u64 length, struct task_struct *prev)
{
	struct slow_wait event;

	if (length < config.min_ns || !window.open)
		return;
	__builtin_memset(&event, 0, sizeof(event));
	event_begin(&event.header, task);
	event.latency = length;
	event.throttled = wait->throttled || throttle_took_most(&wait->mark, task, length);
	event.prev_pid = task_pid(prev);
	event.prev_tid = task_tid(prev);
	task_comm(prev, event.prev_comm);
	event_send(&event.header, sizeof(event));
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return if_older_than(waiting_since(task), config.min_ns);
}
