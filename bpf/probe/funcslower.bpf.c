// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funcslower.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/event.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/scope.h"

CONFIG(struct funcslower_config);
MAP(kept_by_point, ARRAY, u32, struct kept_arguments, 1);
MAP(quick_calls, PERCPU_ARRAY, u32, u64, 1);

SEC("template")
int on_entry(void *ctx)
{
	struct hit hit;

	if (!scope_has_task(current_task()))
		return 0;
	hit_read(&hit, ctx);
	if (hit_starts_call(&hit))
		call_begin_keeping(&hit, config.arguments
						 ? bpf_map_lookup_elem(&kept_by_point, &hit.id)
						 : NULL);
	return 0;
}

/* In a frame of its own, as the unwinder needs most of BPF's stack. */
static __noinline int send(const struct hit *hit, const struct call_in_progress *call,
			   const struct stack_owner *owner, u64 latency)
{
	struct slow_call event = {
		.owner = *owner, .latency = latency, .result = hit_result(hit), .function = hit->id
	};

	event_begin(&event.header, current_task());
	__builtin_memcpy(event.arguments, call->arguments, sizeof(call->arguments));
	event_send(&event.header, sizeof(event));
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	struct task_struct *task = current_task();
	u64 latency = bpf_ktime_get_ns();
	struct stack_owner owner = {};
	struct call_in_progress call;
	struct hit hit;

	hit_read(&hit, ctx);
	if (!call_end(&hit, &call))
		return 0;
	latency -= call.since;
	if (latency < config.min_ns) {
		u64 *count = bpf_map_lookup_elem(&quick_calls, &(u32){ 0 });

		if (count)
			__sync_fetch_and_add(count, 1);
		return 0;
	}
	stack_name_owner(&owner, task);
	if (hit_take_stacks(&owner, ctx, task))
		send(&hit, &call, &owner, latency);
	return 0;
}
