// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * No tracepoint tells of work that is cancelled, so its entry stays until its address is queued
 * again. A flush's barrier runs without being queued: its function tells it from such an entry.
 */
#include "bpf/abi/wqlat.h"
#include "bpf/lib/hist.h"

struct queued_work {
	u64 since, function;
	union workqueue_name workqueue;
};

CONFIG(struct wqlat_config);
HIST_BY_KEY(union workqueue_name)
MAP(queued, HASH, u64, struct queued_work, 32768);

static __always_inline bool is_wanted(const union workqueue_name *name)
{
#pragma unroll
	for (int i = 0; i < WORKQUEUE_NAME_WORDS; i++)
		if (config.only.words[0] && name->words[i] != config.only.words[i])
			return false;
	return true;
}

SEC("tp_btf/workqueue_execute_start")
int BPF_PROG(started, struct work_struct *work)
{
	u64 key = (u64)work;
	const struct queued_work *found = bpf_map_lookup_elem(&queued, &key);

	if (!found)
		return 0;
	if (window.open && found->function == (u64)BPF_CORE_READ(work, func)) {
		u64 waited = bpf_ktime_get_ns() - found->since;

		if (config.per_workqueue)
			hist_add_keyed(&found->workqueue, waited);
		else
			hist_add(waited);
	}
	bpf_map_delete_elem(&queued, &key);
	return 0;
}

SEC("tp_btf/workqueue_queue_work")
int BPF_PROG(was_queued, int cpu, struct pool_workqueue *pool, struct work_struct *work)
{
	struct queued_work entry = { bpf_ktime_get_ns(), (u64)BPF_CORE_READ(work, func) };
	struct workqueue_struct *workqueue = BPF_CORE_READ(pool, wq);
	u64 key = (u64)work;

	bpf_core_read_str(entry.workqueue.text, sizeof(entry.workqueue.text), &workqueue->name);
	if (window.open && is_wanted(&entry.workqueue))
		map_store(&queued, &key, &entry);
	else
		bpf_map_delete_elem(&queued, &key);
	return 0;
}
