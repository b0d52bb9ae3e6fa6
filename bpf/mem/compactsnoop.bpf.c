// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Of the tracepoints that all kernels have, only the check for being finished names the zone. */
#include "bpf/abi/compactsnoop.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/event.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/stopwatch.h"

struct goal {
	u64 zone;
	s64 order;
};

CONFIG(struct compactsnoop_config);
TASK_STATE(goal, struct goal)

static __always_inline void describe_zone(struct compaction_event *event, struct zone *zone)
{
	u64 boost = BPF_CORE_READ(zone, watermark_boost), marks[3];

	bpf_core_read(marks, sizeof(marks), &zone->_watermark);
	event->node = BPF_CORE_READ(zone, zone_pgdat, node_id);
	event->min = marks[0] + boost;
	event->low = marks[1] + boost;
	event->high = marks[2] + boost;
	event->free = BPF_CORE_READ(zone, vm_stat[0].counter);
	bpf_probe_read_kernel_str(event->zone, sizeof(event->zone), BPF_CORE_READ(zone, name));
}

SEC("tp_btf/mm_compaction_end")
int ended(u64 *ctx)
{
	struct task_struct *task = current_task();
	struct goal *goal = goal_find(task);
	struct compaction_event event = {};
	u64 last[2];

	if (!stopwatch_stop(task, &event.latency))
		return 0;
	if (event.latency == UNTIMED || !goal) {
		lose_for_task_state();
		return 0;
	}
	bpf_probe_read_kernel(last, sizeof(last),
			      (u64 *)address_of(ctx) + config.end_arguments - 2);
	event.sync = (u8)last[0];
	event.result = last[1];
	event.order = goal->order;
	describe_zone(&event, (void *)goal->zone);
	event_begin(&event.header, task);
	if (stacks.kernel)
		stack_name_owner(&event.owner, task);
	if (hit_take_stacks(&event.owner, ctx, task))
		event_send(&event.header, sizeof(event));
	return 0;
}

SEC("tp_btf/mm_compaction_finished")
int BPF_PROG(checked, struct zone *zone, int order)
{
	struct task_struct *task = current_task();
	struct goal *goal = stopwatch_since(task) ? goal_try_create(task) : NULL;

	if (goal)
		*goal = (struct goal){ address_of(zone), order };
	return 0;
}

SEC("tp_btf/mm_compaction_begin")
int began(u64 *ctx)
{
	struct task_struct *task = current_task();

	if (scope_has_task(task))
		stopwatch_start(task);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return stopwatch_since(task);
}
