/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A task's count of context switches, which tells one of its waits from the next. */
#pragma once

#include "bpf/lib/base.h"

/* At sched_switch, this already includes the switch for the task that leaves. */
static __always_inline u64 task_switches(struct task_struct *task)
{
	return KREAD(task, nvcsw) + KREAD(task, nivcsw);
}
