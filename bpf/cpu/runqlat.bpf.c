// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/cpu/runq.h"
#include "bpf/cpu/task_hist.h"

static __always_inline void wait_began(struct task_struct *task, struct span *wait)
{
}

static __always_inline void wait_ended(struct task_struct *task, const struct span *wait,
				       u64 length, struct task_struct *prev)
{
	task_hist_add(task, length);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	return waiting_since(task);
}
