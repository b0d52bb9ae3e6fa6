// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/drsnoop.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/stopwatch.h"

static __always_inline int begin(void)
{
	struct task_struct *task = current_task();

	if (scope_has_task(task))
		stopwatch_start(task);
	return 0;
}

static __always_inline int end(u64 pages, bool at_limit)
{
	struct reclaim_event event = { .pages = pages, .at_limit = at_limit };
	struct task_struct *task = current_task();

	if (!stopwatch_stop(task, &event.latency))
		return 0;
	if (event.latency == UNTIMED) {
		lose_for_task_state();
		return 0;
	}
	event_begin(&event.header, task);
	event.uid = task_uid(task);
	event.cgroup = memcg_id(task_memcg(task));
	event_send(&event.header, sizeof(event));
	return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int host_began(u64 *ctx)
{
	return begin();
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int host_ended(u64 *ctx)
{
	return end(ctx[0], false);
}

SEC("?tp_btf/mm_vmscan_memcg_reclaim_begin")
int cgroup_began(u64 *ctx)
{
	return begin();
}

SEC("?tp_btf/mm_vmscan_memcg_reclaim_end")
int cgroup_ended(u64 *ctx)
{
	return end(ctx[0], true);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return stopwatch_since(task);
}
