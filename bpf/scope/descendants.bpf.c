// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Marks the tasks of --tree and of a launched command, for every tool's scope to read. */
#include "bpf/abi/descendants.h"
#include "bpf/lib/task.h"
#include "bpf/lib/task_state.h"

/* How far below the root a process that already runs can be. New ones have no such limit. */
#define ANCESTORS_MAX 1024

CONFIG(struct descendants_config);
TASK_STATE(shared_tree, u32)

static __always_inline void mark(struct task_struct *task, u32 bits)
{
	u32 *marks = shared_tree_create(task);

	if (marks)
		*marks = descendant_stamp(task) | descendant_bits(marks, task) | bits;
}

/* Unlike sched_process_fork, this fires for io_uring's threads too. */
SEC("tp_btf/task_newtask")
int BPF_PROG(inherit, struct task_struct *child)
{
	struct task_struct *parent = current_task();
	u32 bits = descendant_bits(shared_tree_find(parent), parent);

	if (bits)
		mark(child, bits);
	return 0;
}

GLOBAL int is_root(u64 task_address)
{
	return untyped_task_pid((struct task_struct *)task_address) == config.root_pid;
}

static __always_inline bool descends_from_root(struct task_struct *task)
{
	u64 address = address_of(task);

#pragma nounroll
	for (int i = 0; i < ANCESTORS_MAX; i++) {
		struct task_struct *ancestor = (struct task_struct *)address;

		if (is_root(address))
			return true;
		if (!BPF_CORE_READ(ancestor, pid))
			break;
		address = (u64)BPF_CORE_READ(ancestor, real_parent);
	}
	return false;
}

/* Marks the descendants that already run, and writes a byte for each that was not marked. */
SEC("iter/task")
int seed(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	char byte = 0;

	if (!task || descendant_bits(shared_tree_find(task), task) || !descends_from_root(task))
		return 0;
	mark(task, DESCENDS_FROM_TREE);
	bpf_seq_write(seq, &byte, 1);
	return 0;
}

/* The launched command runs this as its last step before exec. */
SEC("raw_tp")
int adopt_caller(void *ctx)
{
	mark(current_task(), DESCENDS_FROM_COMMAND);
	return 0;
}
