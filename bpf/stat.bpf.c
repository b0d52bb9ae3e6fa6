// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/stat.h"
#include "bpf/lib/table.h"

#define TURN_COUNTERS COUNTERS_MAX
#include "bpf/lib/turns.h"

TOTALS(struct stat_counts)

static __always_inline struct counted *turn_counts(struct task_struct *task)
{
	return (struct counted *)totals();
}
