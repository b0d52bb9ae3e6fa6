/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Stacks for any tool: take one into a stack_owner, fill in stack_key(), and stack_add() a value.
 * `slot` is capture_slot() of the program's scratch slot, or ITERATOR_SLOT.
 */
#pragma once

#include "bpf/lib/stack/user.h"

MAP(stack_totals, HASH, struct stack_key, struct stack_total, 16384);

static const struct stack_total stack_total_zero;

/* Returns the id of the first `size` bytes of kernel.addresses, or 0 if the ring buffer is full. */
GLOBAL u64 send_kernel_stack(u32 slot, u64 size)
{
	struct capture *capture = capture_at(slot);
	u64 hash = SENT_KERNEL_STACK;
	struct kernel_stack_record *record;

	if (!capture)
		return 0;
	record = &capture->kernel;
#pragma nounroll
	for (u64 i = 0; i < KERNEL_DEPTH_MAX && i < size / sizeof(u64); i++)
		hash = hash_add(hash, record->addresses[i]);
	set_head(&record->head, SENT_KERNEL_STACK, slot, hash_to_id(hash));
	return send_once(&record->head,
			 sizeof(record->head) + at_most(size, sizeof(record->addresses)), false)
		       ? record->head.id
		       : 0;
}

struct kernel_name kernel_name SEC(".data.name");

/* User space asks this for each address, which costs far less than reading all of kallsyms. */
SEC("?raw_tp")
int name_kernel_address(u64 *ctx)
{
	static const char format[] = "%ps";
	u64 address = ctx[0];

	return bpf_snprintf(kernel_name.text, sizeof(kernel_name.text), format, &address,
			    sizeof(address)) > 0;
}

/* Announces the file that the caller has mapped at this address, to be read in advance. */
SEC("?raw_tp")
int announce_own_mapping(u64 *ctx)
{
	struct capture *capture = capture_at(ITERATOR_SLOT);

	if (!capture)
		return false;
	capture_begin(capture, (void *)bpf_get_current_task(), false);
	return vma_at(capture, ITERATOR_SLOT, ctx[0]) && !describe_vma(ITERATOR_SLOT);
}

/* The workers of io_uring and vhost are threads of a process, but never leave the kernel. */
static __always_inline bool task_has_user_stack(struct task_struct *task)
{
	u32 workers = PF_KTHREAD | PF_IO_WORKER |
		      bpf_core_type_exists(struct vhost_task) * PF_USER_WORKER;

	return !(KREAD(task, flags) & workers) && !task_is_idle(task) &&
	       (KREAD(task, mm) || KREAD(task, flags) & PF_EXITING);
}

static __always_inline void stack_name_owner(struct stack_owner *owner, struct task_struct *task)
{
	owner->pid = task_pid(task);
	owner->tid = task_tid(task);
	__builtin_memset(owner->comm, 0, sizeof(owner->comm));
	typed_task_comm(task, owner->comm);
}

/* Decided by the compiler, as the verifier would try both ways. */
static __always_inline bool is_remote(void *ctx)
{
	return __builtin_constant_p(!ctx) && !ctx;
}

static __always_inline bool capture_stacks(struct capture *capture, struct stack_owner *owner,
					   u32 slot, void *ctx, struct task_struct *task,
					   bool user_mode)
{
	u64 *addresses = capture->kernel.addresses;
	long size = 0;

	if (stacks.kernel && !user_mode)
		size = !is_remote(ctx)
			       ? bpf_get_stack(ctx, addresses, sizeof(capture->kernel.addresses), 0)
			       : bpf_get_task_stack(task, addresses,
						    sizeof(capture->kernel.addresses), 0);
	if (size < 0) {
		/* The kernel's buffer for it was in use on this CPU. */
		lose(LOSS_RECURSION);
		return false;
	}
	if (size && !(owner->kernel = send_kernel_stack(slot, size)))
		goto ring_full;
	if (!task || !stacks.user || !task_has_user_stack(task))
		return true;
	capture->regs_address = user_regs_address(task);
	capture->asleep = task_state(task) != TASK_RUNNING;
	owner->user =
		is_remote(ctx) ? capture_remote(slot, address_of(task)) : capture_current(slot);
	if (owner->user)
		return true;
ring_full:
	lose(LOSS_RING_FULL);
	return false;
}

/* stack_take(), for a caller that can tell when there is no kernel stack to ask for. */
static __always_inline bool stack_take_in_mode(struct stack_owner *owner, u32 slot, void *ctx,
					       struct task_struct *task, bool user_mode)
{
	struct capture *capture = capture_at(slot);
	bool taken;

	owner->user = owner->kernel = 0;
	/* A run without stacks has no working memory for them. */
	if (!capture)
		return !stacks.user && !stacks.kernel;
	/* This program has interrupted itself, which older kernels allow. */
	if (capture->busy) {
		lose(LOSS_RECURSION);
		return false;
	}
	*(volatile bool *)&capture->busy = true;
	taken = capture_stacks(capture, owner, slot, ctx, task, user_mode);
	*(volatile bool *)&capture->busy = false;
	return taken;
}

/*
 * Sets the owner's stacks. `ctx` is the program's for the current task, and NULL for a task that
 * is off CPU; `task` is NULL for the kernel stack alone. False if it was lost, which is counted.
 */
static __always_inline bool stack_take(struct stack_owner *owner, u32 slot, void *ctx,
				       struct task_struct *task)
{
	return stack_take_in_mode(owner, slot, ctx, task, false);
}

/* An empty key, for the caller to fill in before stack_add(). */
static __always_inline struct stack_key *stack_key(u32 slot)
{
	struct capture *capture = capture_at(slot);

	if (!capture)
		return NULL;
	capture->total.key = (struct stack_key){ .job = load_config.job };
	/* Before the stack is taken, which takes time. */
	if (stacks.timing)
		capture->total.time = bpf_ktime_get_ns();
	return &capture->total.key;
}

/* False if the value is to be summed after all. */
static __always_inline bool send_timed(struct total_record *record, u32 slot, u64 value)
{
	/* Stacks need the room more: without its stack, a sample would be missing from the totals.
	 */
	if (stacks.timing == TIMING_REPORT &&
	    bpf_ringbuf_query(&shared_stack_ring, BPF_RB_AVAIL_DATA) >
		    bpf_ringbuf_query(&shared_stack_ring, BPF_RB_RING_SIZE) / 2)
		return false;
	set_head(&record->head, SENT_TIMED, slot, 0);
	record->total = (struct stack_total){ value, 1 };
	record->cpu = bpf_get_smp_processor_id();
	if (ring_try_send(&shared_stack_ring, record, sizeof(*record)))
		return true;
	if (stacks.timing == TIMING_REPORT)
		return false;
	lose(LOSS_RING_FULL);
	return true;
}

/* A value of 0 adds nothing, and only lets user space forget the key's copies. */
GLOBAL int stack_add(u32 slot, u64 value)
{
	struct capture *capture = capture_at(slot);
	struct stack_total *total = NULL;
	struct total_record *record;
	bool has_copy;

	if (!capture)
		return 0;
	record = &capture->total;
	record->key.generation = window.generation;
	if (stacks.timing && value && send_timed(record, slot, value))
		return 0;
	has_copy = (record->key.task.user | record->key.waker.user) & COPY_ID_BIT;
	if (!has_copy && value)
		total = map_entry(&stack_totals, &record->key, &stack_total_zero);
	if (total) {
		__sync_fetch_and_add(&total->value, value);
		__sync_fetch_and_add(&total->count, 1);
	} else if (has_copy || value) {
		set_head(&record->head, SENT_TOTAL, slot, 0);
		record->total = (struct stack_total){ value, 1 };
		if (!ring_try_send(&shared_stack_ring, record, sizeof(*record)) && value)
			lose(LOSS_RING_FULL);
	}
	return 0;
}
