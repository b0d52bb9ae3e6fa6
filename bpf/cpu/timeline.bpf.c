// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Records every switch, whatever the scope: who took a CPU from a thread in it is known only later.
 * Switches and wakings run with interrupts off, so a CPU's ring has one writer at a time and needs
 * no atomics.
 */
#include "bpf/cpu/timeline_reason.h"
#include "bpf/lib/event.h"
#include "bpf/lib/scope.h"

#define MAPPED_ARRAY(name, value_type)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, u32);                  \
		__type(value, value_type);         \
		__uint(max_entries, 1);            \
	} name SEC(".maps")

MAPPED_ARRAY(sched_rings, struct sched_ring);
MAPPED_ARRAY(sched_records, struct sched_record);

static __always_inline struct sched_ring *own_ring(void)
{
	u32 cpu = bpf_get_smp_processor_id();

	return window.open ? bpf_map_lookup_elem(&sched_rings, &cpu) : NULL;
}

static __always_inline void put(struct sched_ring *ring, u64 now, union sched_facts facts)
{
	u64 head = ring->head, lap = head & ring->size ? 0 : SCHED_RECORD_LAP;
	u32 index = ring->first + (head & (ring->size - 1));
	volatile struct sched_record *record = bpf_map_lookup_elem(&sched_records, &index);

	if (!record)
		return;
	record->time = now | lap;
	record->facts.word = facts.word | lap;
	*(volatile u64 *)&ring->head = head + 1;
}

static __always_inline union sched_facts facts_of(enum sched_kind kind, struct task_struct *task)
{
	union sched_facts facts = { .word = 0 };

	facts.kind = kind;
	if (task_is_idle(task))
		return facts;
	facts.tid = task_tid(task) ?: TID_HIDDEN;
	facts.in_scope = scope_covers_task(task);
	/* That of a deadline task is -1. */
	facts.priority = KREAD((struct task_struct___placed *)task, prio) + 1;
	return facts;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct sched_ring *ring = own_ring();
	union sched_facts facts, holder = { .word = 0 };
	u64 now;

	if (!ring)
		return 0;
	now = bpf_ktime_get_ns();
	if (ring->running != (u64)prev)
		put(ring, now, facts_of(ring->running ? SCHED_MISSED : SCHED_FIRST, prev));
	ring->running = (u64)next;
	facts = facts_of(SCHED_SWITCH, next);
	if (!task_is_idle(prev)) {
		facts.state = preempt ? SCHED_PREEMPTED : sched_state_of(prev);
		facts.prev_in_scope = scope_covers_task(prev);
	}
	if (facts.prev_in_scope)
		holder.tid = explain_wait(&facts, prev, true);
	if (holder.tid) {
		holder.kind = SCHED_HOLDER;
		put(ring, now, holder);
	}
	put(ring, now, facts);
	return 0;
}

/* Interrupts have a stack of their own, and a tracepoint's arguments are on the one in use. */
static __always_inline bool is_in_interrupt(void *ctx, struct sched_ring *ring,
					    struct task_struct *task)
{
	if (!ring->stack_size)
		ring->stack_size = kernel_stack_size(task);
	return address_of(ctx) - (u64)BPF_CORE_READ(task, stack) >= ring->stack_size;
}

static __always_inline int wake(void *ctx, struct task_struct *task)
{
	struct task_struct *waker = current_task();
	struct sched_ring *ring = own_ring();
	union sched_facts facts;
	struct syscall call = {};

	/* A task that wakes itself has not slept, and may have interrupts on. */
	if (!ring || KREAD(task, pid) == KREAD(waker, pid))
		return 0;
	facts = facts_of(SCHED_WAKING, task);
	if (!facts.in_scope)
		return 0;
	facts.reason = task_is_throttled(task) ? WHY_THROTTLED : WHY_UNKNOWN;
	facts.in_interrupt = task_is_idle(waker) || is_in_interrupt(ctx, ring, waker);
	if (load_config.scope.narrowed && facts.in_interrupt && KREAD(waker, mm))
		facts.in_send = find_call(&call, waker) && call.kind == SYSCALL_SEND;
	put(ring, bpf_ktime_get_ns(), facts);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(waking, struct task_struct *task)
{
	return wake(ctx, task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(born, struct task_struct *task)
{
	return wake(ctx, task);
}

static __always_inline bool identify(struct task_event *event, struct task_struct *task,
				     enum task_change change)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *own = pid_at_level(pid, BPF_CORE_READ(pid, level));

	__builtin_memset(event, 0, sizeof(*event));
	event_begin(&event->header, task);
	event->change = change;
	event->ppid = untyped_task_pid(BPF_CORE_READ(task, real_parent));
	event->inner_tid = BPF_CORE_READ(own, nr);
	event->host_tid = KREAD(task, pid);
	event->is_kthread = !!(KREAD(task, flags) & PF_KTHREAD);
	return window.open && event->header.tid;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(forked, struct task_struct *parent, struct task_struct *child)
{
	struct task_event event;

	if (identify(&event, child, TASK_FORKED))
		event_send(&event.header, sizeof(event));
	return 0;
}

/* An exec comes here too. */
SEC("tp_btf/task_rename")
int BPF_PROG(renamed, struct task_struct *task, const char *comm)
{
	struct task_event event;

	if (!identify(&event, task, TASK_RENAMED))
		return 0;
	bpf_probe_read_kernel_str(event.new_comm, sizeof(event.new_comm), comm);
	event_send(&event.header, sizeof(event));
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	struct task_event event;

	if (identify(&event, task, TASK_EXITED))
		event_send(&event.header, sizeof(event));
	return 0;
}

SEC("iter/task")
int list_tasks_required(struct bpf_iter__task *ctx)
{
	struct seq_file *seq = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	union sched_facts facts;
	struct listed_task listed;

	if (!task || !identify(&listed.event, task, TASK_LISTED))
		return 0;
	facts = facts_of(SCHED_SWITCH, task);
	facts.state = sched_state_of(task);
	listed.holder =
		facts.in_scope && KREAD(task, stack) ? explain_wait(&facts, task, false) : 0;
	listed.facts = facts;
	listed.on_cpu = task_on_cpu(task);
	listed.cpu = KREAD((struct task_struct___placed *)task, wake_cpu);
	bpf_seq_write(seq, &listed, sizeof(listed));
	return 0;
}
