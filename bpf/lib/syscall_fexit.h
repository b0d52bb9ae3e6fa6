/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* For a tool whose sys_exit program may run at fexit: see common/loader/syscall_fentry.c. */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/lib/task_syscall.h"

/* Writes a byte for each task in the scope that sleeps in a selected call. */
SEC("?iter/task")
int find_blocked(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct syscall call;
	bool found = true;

	if (task && task_state(task) != TASK_RUNNING && scope_covers_task(task) &&
	    syscall_of_task(&call, task) && call.kind)
		bpf_seq_write(seq, &found, sizeof(found));
	return 0;
}
