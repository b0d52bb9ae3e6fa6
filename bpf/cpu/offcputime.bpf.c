// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* offcputime, and with the program below, offwaketime and wakeuptime. */
#include "bpf/lib/interrupt.h"
#include "bpf/cpu/offcpu.h"

/* Unlike sched_wakeup, this always runs in the waker's context. */
SEC("?tp_btf/sched_waking")
int BPF_PROG(waking, struct task_struct *target)
{
	struct wait *wait = waits_find(target);
	struct task_struct *task = current_task();
	u32 slot = capture_slot(SLOT_SECOND);
	struct stack_key *key;
	u64 value;

	if (!wait || !wait->since || wait->activity > TASK_IO || wait->woken_by != BY_UNKNOWN)
		return 0;
	/* The target cannot run before this returns, so its state is ours. */
	take_length(wait, &value);
	wait->woken_by = name_interrupt(&wait->waker);
	if (wait->woken_by == BY_TASK)
		stack_name_owner(&wait->waker, task);
	wait->lost = value &&
		     !stack_take(&wait->waker, slot, ctx, wait->woken_by == BY_TASK ? task : NULL);
	wait->owed = wait->lost ? 0 : value;
	if (!offcpu.only_wakers)
		return 0;
	wait->since = 0;
	key = wait->owed ? wait_key(slot, target, wait) : NULL;
	if (key)
		stack_add(slot, wait->owed);
	return 0;
}
