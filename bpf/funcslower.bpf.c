// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/funcslower.h"
#include "bpf/lib/activation.h"
#include "bpf/lib/event.h"
#include "bpf/lib/hit_stack.h"
#include "bpf/lib/scope.h"

CONFIG(struct funcslower_config);

SEC("template")
int on_entry(void *ctx)
{
	struct hit hit;

	if (!scope_has_task(current_task()))
		return 0;
	hit_read(&hit, ctx);
	activation_begin(&hit, config.arguments);
	return 0;
}

/* In a frame of its own, as the unwinder needs most of BPF's stack. */
static __noinline int send(const struct hit *hit, const struct activation *call,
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
	struct activation call;
	struct hit hit;

	hit_read(&hit, ctx);
	if (!window.open || !activation_end(&hit, &call) || (latency -= call.since) < config.min_ns)
		return 0;
	stack_name_owner(&owner, task);
	if (hit_take_stacks(&owner, ctx, task))
		send(&hit, &call, &owner, latency);
	return 0;
}
