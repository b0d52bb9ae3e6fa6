// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * No tracepoint tells of throttling, so it is read off the run queues. From 6.18 each thread
 * stops itself, at a switch. Before that a whole queue stops, which also holds up the threads that
 * were waiting in it, and those that wake into it.
 */
#include "bpf/abi/cputhrottle.h"
#include "bpf/lib/in_flight.h"
#include "bpf/lib/ring.h"
#include "bpf/lib/scope.h"
#include "bpf/cpu/switches.h"
#include "bpf/cpu/throttle.h"

#define NESTING_MAX 16

/* A wait for a CPU, of a thread that has a quota. */
struct wait {
	u64 since, switches;
	u64 stopped_by;	   /* the throttled queue, if it was so from the start */
	u64 queue, parent; /* else where it waited */
};

/* When a queue was last throttled, and the time before. */
struct stops {
	u64 last, earlier;
};

CONFIG(struct cputhrottle_config);
TASK_STATE(waits, struct wait)
MAP(recent_stops, LRU_HASH, u64, struct stops, 8192);
RING(events);

/* Of any queue. Most waits see none, and need look no further. */
volatile u64 last_stop SEC(".data.stop");

static __always_inline struct sched_entity___nested *task_entity(struct task_struct *task)
{
	return &((struct task_struct___nested *)task)->se;
}

static __always_inline bool has_quota(struct task_struct *task)
{
	struct sched_entity___nested *entity = task_entity(task);

#pragma nounroll
	for (int i = 0; i < NESTING_MAX && entity; i++) {
		if (KREAD(entity, cfs_rq, runtime_enabled))
			return true;
		entity = KREAD(entity, parent);
	}
	return false;
}

/* A queue counts the throttled ones from itself up, so the highest that counts any is one. */
GLOBAL u64 throttled_queue(u64 entity_address)
{
	struct sched_entity___nested *entity = (void *)entity_address;
	u64 found = 0;

#pragma nounroll
	for (int i = 0; i < NESTING_MAX && entity; i++) {
		struct cfs_rq___quota *queue = BPF_CORE_READ(entity, cfs_rq);

		if (!BPF_CORE_READ(queue, throttle_count))
			break;
		found = (u64)queue;
		entity = BPF_CORE_READ(entity, parent);
	}
	return found;
}

/* The first from `queue` up that has been throttled since that time, or 0. */
GLOBAL u64 queue_stopped_since(u64 queue, u64 parent_address, u64 since)
{
	struct sched_entity___nested *parent = (void *)parent_address;

#pragma nounroll
	for (int i = 0; i < NESTING_MAX; i++) {
		const struct stops *stops = bpf_map_lookup_elem(&recent_stops, &queue);

		if (stops && stops->last >= since)
			return queue;
		if (!parent)
			break;
		queue = (u64)BPF_CORE_READ(parent, cfs_rq);
		parent = BPF_CORE_READ(parent, parent);
	}
	return 0;
}

static __always_inline void note_stop(u64 queue)
{
	const struct stops *known = bpf_map_lookup_elem(&recent_stops, &queue);
	struct stops stops = { bpf_ktime_get_ns(), known ? known->last : 0 };

	map_store(&recent_stops, &queue, &stops);
	last_stop = stops.last;
}

static __always_inline u64 stopped_by(struct task_struct *task)
{
	return task_is_throttled(task) ? throttled_queue(address_of(task_entity(task))) : 0;
}

static __always_inline void begin_wait(struct task_struct *task, u64 throttled)
{
	u64 switches = task_switches(task);
	struct wait *wait;

	if (!scope_has_task(task))
		return;
	/* Most other waits are no stalls. */
	wait = throttled ? waits_create(task) : waits_try_create(task);
	/* A task that was preempted on its way to sleep can be woken while it waits. */
	if (!wait || (wait->since && wait->switches == switches))
		return;
	if (wait->since && wait->stopped_by)
		lose(LOSS_UNMATCHED);
	wait->since = bpf_ktime_get_ns();
	wait->switches = switches;
	wait->stopped_by = throttled;
	wait->queue = (u64)BPF_CORE_READ(task_entity(task), cfs_rq);
	wait->parent = (u64)BPF_CORE_READ(task_entity(task), parent);
}

/* A stall ends when the quota is refilled: any wait after that is for the CPU. */
static __always_inline void send_stall(struct task_struct *task, u64 queue, u64 start)
{
	struct task_group___quota *group = BPF_CORE_READ((struct cfs_rq___quota *)queue, tg);
	struct stall stall = {
		.cgroup = cgroup_id(task_cgroup(task, &config.hierarchy)),
		.limit = { cgroup_id(BPF_CORE_READ(group, css.cgroup)),
			   BPF_CORE_READ(group, cfs_bandwidth.quota),
			   BPF_CORE_READ(group, cfs_bandwidth.period) },
		.start = start,
		.end = bpf_ktime_get_ns(),
	};
	u64 refill =
		BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) - stall.limit.period;

	stall.refilled = start < refill && refill <= stall.end;
	if (stall.refilled)
		stall.end = refill;
	ring_send(&events, &stall, sizeof(stall));
}

/* The queue that held up a wait, or 0. It may move `since` on, to when that began. */
static __always_inline u64 find_stall(const struct wait *wait, u64 *since)
{
	const struct stops *stops;
	u64 queue;

	if (wait->stopped_by || last_stop < *since)
		return wait->stopped_by;
	queue = queue_stopped_since(wait->queue, wait->parent, *since);
	stops = bpf_map_lookup_elem(&recent_stops, &queue);
	if (!stops)
		return 0;
	/* A thread that did not run in a whole period has been starved by the quota. */
	if (stops->earlier < *since)
		*since = stops->last;
	return queue;
}

static __always_inline void end_wait(struct task_struct *task)
{
	struct wait *wait = waits_find(task);
	u64 since, queue;

	if (!wait || !wait->since || !window.open)
		return;
	since = wait->since;
	wait->since = 0;
	if (wait->switches != task_switches(task)) {
		if (wait->stopped_by)
			lose(LOSS_UNMATCHED);
		return;
	}
	queue = find_stall(wait, &since);
	if (queue)
		send_stall(task, queue, since);
}

static __always_inline u64 in_flight_since(struct task_struct *task)
{
	const struct wait *wait = waits_find(task);
	u64 since = wait ? wait->since : 0;

	if (!wait || !since || wait->switches != task_switches(task))
		return 0;
	return find_stall(wait, &since) ? since : 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	if (throttles_tasks()) {
		u64 throttled = stopped_by(prev);

		if (throttled)
			begin_wait(prev, throttled);
	} else if (has_quota(prev)) {
		u64 throttled = stopped_by(prev);

		if (throttled)
			note_stop(throttled);
		if (preempt || task_state(prev) == TASK_RUNNING)
			begin_wait(prev, throttled);
	}
	end_wait(next);
	return 0;
}

static __always_inline int woken(struct task_struct *task)
{
	if (has_quota(task) && !task_on_cpu(task))
		begin_wait(task, stopped_by(task));
	return 0;
}

SEC("?tp_btf/sched_wakeup")
int BPF_PROG(wakeup, struct task_struct *task)
{
	return woken(task);
}

SEC("?tp_btf/sched_wakeup_new")
int BPF_PROG(wakeup_new, struct task_struct *task)
{
	return woken(task);
}
