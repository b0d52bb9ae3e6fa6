// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funccount.h"
#include "bpf/probe/call_start.h"
#include "bpf/lib/scope.h"
#include "bpf/lib/table.h"

CONFIG(struct funccount_config);
/* Two entries for each name, one for each generation. */
MAP(counts, PERCPU_ARRAY, u32, u64, 2);

SEC("template")
int on_entry(void *ctx)
{
	struct hit hit;
	u64 *count;
	u32 index;

	if (!scope_has_task(current_task()))
		return hit_done();
	hit_read(&hit, ctx);
	if (!hit_starts_call(&hit) ||
	    (config.cpu != ANY_CPU && config.cpu != bpf_get_smp_processor_id()))
		return hit_done();
	index = 2 * hit.id + window.generation;
	count = bpf_map_lookup_elem(&counts, &index);
	if (count)
		add_to(count, 1);
	return hit_done();
}
