// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#define CAPTURE_SLOTS 1

#include "bpf/lib/stack.h"
#include "bpf/lock/waitchain.h"

/* By thread id. User space makes the entries. */
MAP(root_stacks, HASH, u32, struct stack_owner, STACKS_MAX);

SEC("iter/task")
int take_stacks_required(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct stack_owner *owner;
	u32 tid;

	if (!task || task_on_cpu(task))
		return 0;
	tid = task_tid(task);
	owner = bpf_map_lookup_elem(&root_stacks, &tid);
	if (!owner || !stack_take(owner, ITERATOR_SLOT, NULL, task))
		return 0;
	stack_name_owner(owner, task);
	/* Every few bytes, user space gets a chance to empty the ring buffer. */
	bpf_seq_write(seq, owner, sizeof(*owner));
	return 0;
}
