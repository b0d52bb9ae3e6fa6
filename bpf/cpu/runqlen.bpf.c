// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/runqlen.h"
#include "bpf/lib/hist.h"
#include "bpf/cpu/sample.h"
#include "bpf/lib/table.h"
#include "bpf/cpu/throttle.h"

CONFIG(struct runqlen_config);
HIST_BY_KEY(u64)
TABLE_BY_KEY(u64, struct occupancy)

/* From 6.12, a task that sleeps can stay on the queue until it has paid for its last slice. */
static __always_inline u32 queued_sleepers(struct rq___length *rq)
{
	struct cfs_rq___runnable *fair = &rq->cfs;
	struct cfs_rq___delayed *counted = (void *)fair;

	if (bpf_core_field_exists(fair->h_nr_runnable))
		return BPF_CORE_READ(fair, h_nr_queued) - BPF_CORE_READ(fair, h_nr_runnable);
	if (bpf_core_field_exists(counted->h_nr_delayed))
		return BPF_CORE_READ(counted, h_nr_delayed);
	return 0;
}

/* The whole CPU's queue: the running task's own holds only its cgroup's tasks. */
static __always_inline u32 waiting_tasks(void)
{
	struct task_struct *task = current_task();
	struct cfs_rq___of_cpu *queue = task_queue(task);
	struct rq___length *rq = BPF_CORE_READ(queue, rq);
	s32 waiting = (s32)(BPF_CORE_READ(rq, nr_running) - queued_sleepers(rq));

	/* On an idle CPU, the first task is about to run. */
	return waiting > 1 ? waiting - 1 : 0;
}

static __always_inline void add_sample(void)
{
	u64 cpu = config.per_cpu ? bpf_get_smp_processor_id() : 0;
	u32 waiting = waiting_tasks();
	struct occupancy *occupancy;

	if (config.occupancy) {
		occupancy = table_entry(&cpu);
		if (occupancy) {
			add_to(&occupancy->samples, 1);
			add_to(&occupancy->occupied, waiting > 0);
		}
	} else if (config.per_cpu) {
		hist_add_keyed(&cpu, waiting);
	} else {
		hist_add(waiting);
	}
}

SEC("perf_event")
int sample(struct saved_regs *ctx)
{
	bool wanted = window.open;

	if (wanted)
		add_sample();
	sample_count_missed(ctx, wanted);
	return 0;
}
