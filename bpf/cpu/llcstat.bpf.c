// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/llcstat.h"
#include "bpf/lib/table.h"

#define SLICE_COUNTERS LLC_COUNTERS
#include "bpf/cpu/slice_counters.h"

CONFIG(struct llcstat_config);
TABLE_BY_KEY(struct llcstat_key, struct llc_counts)

static __always_inline struct counted *slice_counts(struct task_struct *task)
{
	struct llcstat_key key = { task_pid(task), config.per_thread ? task_tid(task) : 0,
				   bpf_get_smp_processor_id() };

	task_comm(task, key.comm);
	return (struct counted *)table_entry(&key);
}
