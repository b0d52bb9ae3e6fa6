// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/cpudist.h"
#include "bpf/lib/in_flight.h"
#include "bpf/cpu/span.h"
#include "bpf/cpu/task_hist.h"

CONFIG(struct cpudist_config);

static __always_inline bool is_wanted(struct task_struct *task)
{
	return config.idle || !task_is_idle(task);
}

static __always_inline void change_over(struct task_struct *ending, u64 number,
					struct task_struct *beginning)
{
	struct span *ended = is_wanted(ending) ? span_end(ending, number) : NULL;
	struct span *begun = is_wanted(beginning) ? span_begin(beginning) : NULL;
	u64 now = 0;

	if (begun)
		now = begun->since = bpf_ktime_get_ns();
	if (ended)
		task_hist_add(ending, span_length(ended, now ?: bpf_ktime_get_ns()));
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	if (config.off_cpu)
		change_over(next, span_number(next), prev);
	else
		change_over(prev, task_switches(prev), next);
	return 0;
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return task_on_cpu(task) != config.off_cpu ? span_since(task, span_number(task)) : 0;
}
