/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Time off CPU, by stack. Switching out stores only a time; the stack is unwound on the way back,
 * when the wait's length says whether it is worth it. Iterators cover waits that span the window.
 */
#pragma once

#include "bpf/lib/scope.h"
#include "bpf/abi/offcpu.h"
#include "bpf/lib/stack.h"
#include "bpf/cpu/throttle.h"

const volatile struct offcpu_config offcpu SEC(".rodata.offcpu");

struct wait {
	u64 since;   /* 0 while the task runs */
	u64 earlier; /* the part before `since`, which is accounted for */
	u64 owed;    /* the value of the part up to the wakeup, which the waker settled */
	u64 code_pages;
	u32 to_sample, after_sample;
	struct throttle_mark throttle;
	u8 activity, woken_by;
	bool lost; /* its waker's stack, so the wait is already counted as lost */
	u64 early_user, early_kernel;
	struct stack_owner waker;
};

TASK_STATE(waits, struct wait)

static __always_inline void next_stratum(struct wait *wait)
{
	u32 point = bpf_get_prandom_u32() % SHORT_WAIT_NS + 1;

	wait->to_sample = wait->after_sample + point;
	wait->after_sample = SHORT_WAIT_NS - point;
}

/*
 * What a wait counts for. A thread's short waits are laid end to end, with one random point in
 * each SHORT_WAIT_NS; a wait that holds a point gets all of that. So each stack's expected total
 * is its true one, and the thread's total is right to within one step.
 */
static __always_inline u64 weigh(struct wait *wait, u64 length)
{
	u64 value = 0;

	if (wait->earlier + length < offcpu.min_ns || wait->earlier + length > offcpu.max_ns)
		return 0;
	if (offcpu.exact || length >= SHORT_WAIT_NS)
		return length;
	if (!wait->to_sample)
		next_stratum(wait);
	for (int points = 0; points < 2 && length >= wait->to_sample; points++) {
		length -= wait->to_sample;
		value += SHORT_WAIT_NS;
		next_stratum(wait);
	}
	wait->to_sample -= length;
	return value;
}

/* Takes the time since the last call, or since the wait began. */
static __always_inline u64 take_length(struct wait *wait, u64 *value)
{
	u64 now = bpf_ktime_get_ns(), since = wait->since;
	u64 length = since && now > since ? now - since : 0;

	wait->since = now;
	*value = wait->lost ? 0 : weigh(wait, length);
	wait->earlier += length;
	return length;
}

static __always_inline bool thread_is_wanted(struct task_struct *task, u32 state)
{
	if (task_is_idle(task) || state & TASK_DEAD)
		return false;
	if (KREAD(task, flags) & PF_KTHREAD ? !offcpu.kernel_threads : !offcpu.user_threads)
		return false;
	if (offcpu.by_state && (offcpu.state_mask ? !(state & offcpu.state_mask) : state))
		return false;
	return !(offcpu.only_wakers && state == TASK_RUNNING) && scope_has_task(task);
}

/* `ctx` is NULL for a task that an iterator found waiting. */
static __always_inline void begin_wait(void *ctx, u32 slot, struct task_struct *task, u32 state,
				       bool early)
{
	struct wait *wait = thread_is_wanted(task, state) ? waits_create(task) : NULL;
	struct stack_key *key;
	u64 code_pages;

	if (!wait || (wait->since && is_remote(ctx)))
		return;
	if (wait->since && !offcpu.only_wakers)
		lose(LOSS_UNMATCHED);
	wait->since = bpf_ktime_get_ns();
	wait->earlier = wait->owed = 0;
	wait->woken_by = BY_UNKNOWN;
	wait->lost = false;
	if (state != TASK_RUNNING)
		wait->activity = task_in_iowait(task) ? TASK_IO : TASK_SLEEP;
	else
		wait->activity =
			throttle_begin(&wait->throttle, task) ? TASK_THROTTLED : TASK_PREEMPTED;

	code_pages = KREAD(task, mm, exec_vm);
	if (code_pages != wait->code_pages &&
	    (!is_remote(ctx) || KREAD(task, pid) == KREAD(task, tgid)))
		announce_interpreter(slot, address_of(task));
	wait->code_pages = code_pages;

	if (!early || !(key = stack_key(slot)))
		return;
	if (!stack_take(&key->task, slot, ctx, task))
		wait->since = 0;
	wait->early_user = key->task.user;
	wait->early_kernel = key->task.kernel;
}

static __always_inline struct stack_key *wait_key(u32 slot, struct task_struct *task,
						  const struct wait *wait)
{
	struct stack_key *key = stack_key(slot);

	if (!key)
		return NULL;
	stack_name_owner(&key->task, task);
	key->activity = wait->activity;
	if (wait->activity == TASK_PREEMPTED &&
	    throttle_took_most(&wait->throttle, task, wait->earlier))
		key->activity = TASK_THROTTLED;
	key->woken_by = wait->woken_by;
	if (wait->woken_by != BY_UNKNOWN)
		key->waker = wait->waker;
	return key;
}

static __always_inline void end_wait(void *ctx, struct task_struct *task, bool early)
{
	struct wait *wait = task_is_idle(task) ? NULL : waits_find(task);
	u32 slot = capture_slot(SLOT_FIRST);
	struct stack_key *key;
	u64 value;

	if (!wait || !wait->since)
		return;
	take_length(wait, &value);
	wait->since = 0;
	value += wait->owed;
	if (!value && !(early && wait->early_user & COPY_ID_BIT))
		return;
	key = wait_key(slot, task, wait);
	if (!key)
		return;
	if (early) {
		key->task.user = wait->early_user;
		key->task.kernel = wait->early_kernel;
	} else if (!stack_take(&key->task, slot, ctx, task)) {
		value = 0;
	}
	stack_add(slot, value);
}

SEC("?tp_btf/sched_exit_tp")
int BPF_PROG(resumed, bool switched)
{
	if (switched)
		end_wait(ctx, current_task(), false);
	return 0;
}

SEC("?kprobe")
int resumed_by_kprobe(void *ctx)
{
	end_wait(ctx, current_task(), false);
	return 0;
}

/* Preemption is off in this program and the two above, so they can share a scratch slot. */
SEC("?tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	begin_wait(ctx, capture_slot(SLOT_FIRST), prev, preempt ? TASK_RUNNING : task_state(prev),
		   false);
	return 0;
}

SEC("?tp_btf/sched_switch")
int BPF_PROG(switched_early, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	begin_wait(ctx, capture_slot(SLOT_FIRST), prev, preempt ? TASK_RUNNING : task_state(prev),
		   true);
	end_wait(ctx, next, true);
	return 0;
}

/* A wait that began before the window counts from its opening. */
static __always_inline void note_if_waiting(struct task_struct *task)
{
	struct wait *wait;

	begin_wait(NULL, ITERATOR_SLOT, task, task_state(task), offcpu.early);
	/* It may have been switched in meanwhile, unseen. */
	wait = task_on_cpu(task) ? waits_find(task) : NULL;
	if (wait)
		wait->since = 0;
}

/* Adds the wait, up to now, to the report that is due. */
static __always_inline void add_unfinished(struct task_struct *task)
{
	struct wait *wait = waits_find(task);
	struct stack_key *key;
	u64 value;

	if (!wait || !wait->since)
		return;
	take_length(wait, &value);
	if (task_on_cpu(task))
		wait->since = 0;
	key = wait_key(ITERATOR_SLOT, task, wait);
	value += wait->owed;
	wait->owed = 0;
	wait->waker.user = wait->waker.kernel = 0;
	if (key && value) {
		key->ongoing = true;
		stack_add(ITERATOR_SLOT,
			  stack_take(&key->task, ITERATOR_SLOT, NULL, task) ? value : 0);
	}
}

static bool past_first_pass;

/* Runs when the window opens, and before each report. One program verifies faster than two. */
SEC("?iter/task")
int visit_waiting(struct bpf_iter__task *ctx)
{
	struct capture *capture = capture_at(ITERATOR_SLOT);
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	char byte = 0;

	if (!task) {
		past_first_pass = true;
		if (capture)
			capture->listed_mm = 0;
		return 0;
	}
	if (task_on_cpu(task))
		return 0;
	if (!past_first_pass)
		note_if_waiting(task);
	else if (!offcpu.only_wakers)
		add_unfinished(task);
	/* Every few bytes, user space gets a chance to empty the ring buffer. */
	bpf_seq_write(seq, &byte, 1);
	return 0;
}
