/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A system call that is in flight, though no program saw it start: the tool traces only the exit,
 * or the call is older than the trace. The scheduler knows how long its task has been asleep.
 */
#pragma once

#include "bpf/lib/asleep_since.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/task_syscall.h"

/* Fills in the call that the task is in, if the loader selected it. */
static __always_inline bool is_in_selected_syscall(struct syscall *call, struct task_struct *task)
{
	return syscall_of_task(call, task) && call->kind;
}

static __always_inline u64 blocked_in_syscall_since(struct task_struct *task)
{
	struct syscall call;

	return is_in_selected_syscall(&call, task) ? asleep_since(task) : 0;
}
