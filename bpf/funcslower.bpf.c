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

SEC("template")
int on_return(void *ctx)
{
	struct task_struct *task = current_task();
	struct slow_call event = { .latency = bpf_ktime_get_ns() };
	struct activation call;
	struct hit hit;

	hit_read(&hit, ctx);
	if (!window.open || !activation_end(&hit, &call) ||
	    (event.latency -= call.since) < config.min_ns)
		return 0;
	event_begin(&event.header, task);
	event.function = hit.id;
	event.result = hit_result(&hit);
	__builtin_memcpy(event.arguments, call.arguments, sizeof(call.arguments));
	stack_name_owner(&event.owner, task);
	if (hit_take_stacks(&event.owner, ctx, task))
		event_send(&event.header, sizeof(event));
	return 0;
}
