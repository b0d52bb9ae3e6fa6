// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/stat.h"
#include "bpf/lib/table.h"

#define SLICE_COUNTERS COUNTERS_MAX
#include "bpf/cpu/slice_counters.h"

TOTALS(struct stat_counts)

static __always_inline struct counted *slice_counts(struct task_struct *task)
{
	return (struct counted *)totals();
}
