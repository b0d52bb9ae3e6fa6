// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funclatency.h"
#include "bpf/lib/call_in_progress.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"

CONFIG(struct funclatency_config);
HIST_BY_KEY(u64)

SEC("template")
int on_entry(void *ctx)
{
	struct hit hit;

	if (!scope_has_task(current_task()))
		return 0;
	hit_read(&hit, ctx);
	if (hit_starts_call(&hit))
		call_begin(&hit, 0);
	return 0;
}

SEC("template")
int on_return(void *ctx)
{
	u64 now = bpf_ktime_get_ns(), function;
	struct call_in_progress call;
	struct hit hit;

	hit_read(&hit, ctx);
	if (!call_end(&hit, &call))
		return 0;
	function = hit.id;
	if (config.per_function)
		hist_add_keyed(&function, now - call.since);
	else
		hist_add(now - call.since);
	return 0;
}
