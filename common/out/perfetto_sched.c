// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Switches and wakings are written as Perfetto's compact_sched: for each CPU, a packed column for
 * each field, with times as differences.
 */
#include "common/out/perfetto_sched.h"

#include <sched.h>

#define IN_HARD_INTERRUPT 8
#define RECENT_COMMS 64

enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT = 2,
	BUNDLE_COMPACT = 4,
	EVENT_TIME = 1,
	EVENT_TID = 2,
	EVENT_BLOCKED_REASON = 18,
	EVENT_NEW_TASK = 235,
	TREE_THREAD = 2,
};

/* Of a sched_blocked_reason, a task_newtask, and a thread in a ProcessTree. */
enum {
	TASK_TID = 1,
	TASK_COMM = 2,
	REASON_SYMBOL = 2,
	REASON_IO_WAIT = 3,
	NEW_TASK_FLAGS = 3,
	THREAD_PID = 3,
};

/* The fields of a CompactSched. */
enum {
	SWITCH_TIME = 1,
	SWITCH_STATE,
	SWITCH_TID,
	SWITCH_PRIORITY,
	COMM_TABLE,
	SWITCH_COMM,
	WAKING_TIME,
	WAKING_TID,
	WAKING_CPU,
	WAKING_PRIORITY,
	WAKING_COMM,
	WAKING_FLAGS,
	COLUMNS,
};

struct sched_bundle {
	struct buf columns[COLUMNS], events;
	struct dict comms;
	const void *recent[RECENT_COMMS]; /* of those, by the low bits of a tid that had it */
	u64 switched_at, woke_at;
	bool has_switched;
};

static struct sched_bundle *bundle_for_event(struct perfetto_sched *sched, u32 cpu)
{
	while (sched->bundles.len <= cpu)
		vec_push(&sched->bundles, (struct sched_bundle){});
	sched->pending++;
	return &sched->bundles.at[cpu];
}

static u64 comm_index(struct sched_bundle *bundle, struct perfetto_task task)
{
	const void **recent = &bundle->recent[task.tid % RECENT_COMMS];
	size_t known = dict_len(&bundle->comms);

	if (!*recent || memcmp(dict_key(*recent), task.comm, COMM_SIZE) != 0)
		*recent = dict_put(&bundle->comms, task.comm, COMM_SIZE, 0);
	if (dict_len(&bundle->comms) > known)
		proto_string(&bundle->columns[COMM_TABLE], COMM_TABLE, task.comm);
	return dict_index(*recent);
}

static void put_time(struct buf *column, u64 *last, u64 time)
{
	time = MAX(time, *last);
	proto_varint(column, time - *last);
	*last = time;
}

static void put_switch(struct sched_bundle *bundle, u64 time, u32 state, struct perfetto_task next)
{
	struct buf *columns = bundle->columns;

	put_time(&columns[SWITCH_TIME], &bundle->switched_at, time);
	proto_varint(&columns[SWITCH_STATE], state);
	proto_varint(&columns[SWITCH_TID], next.tid);
	proto_varint(&columns[SWITCH_PRIORITY], next.priority);
	proto_varint(&columns[SWITCH_COMM], comm_index(bundle, next));
}

void perfetto_switch(struct perfetto_sched *sched, u32 cpu, u64 time, u32 state,
		     struct perfetto_task next)
{
	static const char idle[COMM_SIZE] = "swapper";
	struct sched_bundle *bundle = bundle_for_event(sched, cpu);

	/* The reader drops a CPU's first, as it does not know who left. */
	if (!bundle->has_switched)
		put_switch(bundle, time, 0, (struct perfetto_task){ .comm = idle });
	bundle->has_switched = true;
	put_switch(bundle, time, state, next);
}

void perfetto_waking(struct perfetto_sched *sched, u32 cpu, u64 time, struct perfetto_task task,
		     u32 target_cpu, bool in_interrupt)
{
	struct sched_bundle *bundle = bundle_for_event(sched, cpu);
	struct buf *columns = bundle->columns;

	put_time(&columns[WAKING_TIME], &bundle->woke_at, time);
	proto_varint(&columns[WAKING_TID], task.tid);
	proto_varint(&columns[WAKING_CPU], target_cpu);
	proto_varint(&columns[WAKING_PRIORITY], task.priority);
	proto_varint(&columns[WAKING_COMM], comm_index(bundle, task));
	proto_varint(&columns[WAKING_FLAGS], in_interrupt ? IN_HARD_INTERRUPT : 0);
}

/* Its own fields are in `inner`. */
static void add_event(struct perfetto_sched *sched, u32 cpu, u64 time, u32 tid, u32 type)
{
	proto_number(&sched->outer, EVENT_TIME, time);
	proto_number(&sched->outer, EVENT_TID, tid);
	proto_message(&sched->outer, type, &sched->inner);
	proto_message(&bundle_for_event(sched, cpu)->events, BUNDLE_EVENT, &sched->outer);
}

void perfetto_blocked_reason(struct perfetto_sched *sched, u32 cpu, u64 time, u32 tid,
			     const char *reason, bool io_wait)
{
	proto_number(&sched->inner, TASK_TID, tid);
	proto_number(&sched->inner, REASON_SYMBOL, perfetto_kernel_symbol(sched->trace, reason));
	if (io_wait)
		proto_number(&sched->inner, REASON_IO_WAIT, io_wait);
	add_event(sched, cpu, time, 0, EVENT_BLOCKED_REASON);
}

void perfetto_reuse_tid(struct perfetto_sched *sched, u32 cpu, u64 time, struct perfetto_task task,
			u32 pid, u32 ppid)
{
	proto_number(&sched->inner, TASK_TID, task.tid);
	proto_string(&sched->inner, TASK_COMM, task.comm);
	proto_number(&sched->inner, NEW_TASK_FLAGS, task.tid == pid ? 0 : CLONE_THREAD);
	add_event(sched, cpu, time, task.tid == pid ? ppid : pid, EVENT_NEW_TASK);
}

void perfetto_place_thread(struct perfetto_sched *sched, u64 time, struct perfetto_task task,
			   u32 pid)
{
	proto_number(&sched->inner, TASK_TID, task.tid);
	proto_string(&sched->inner, TASK_COMM, task.comm);
	proto_number(&sched->inner, THREAD_PID, pid);
	proto_message(&sched->outer, TREE_THREAD, &sched->inner);
	perfetto_packet(sched->trace, time, PACKET_PROCESS_TREE, &sched->outer);
}

static void flush_bundle(struct perfetto_sched *sched, u32 cpu)
{
	struct sched_bundle *bundle = &sched->bundles.at[cpu];
	struct buf *comms = &bundle->columns[COMM_TABLE];

	if (!comms->len && !bundle->events.len)
		return;
	buf_add(&sched->inner, comms->data, comms->len);
	comms->len = 0;
	for (u32 column = SWITCH_TIME; column < COLUMNS; column++)
		if (bundle->columns[column].len)
			proto_message(&sched->inner, column, &bundle->columns[column]);
	proto_number(&sched->outer, BUNDLE_CPU, cpu);
	if (sched->inner.len)
		proto_message(&sched->outer, BUNDLE_COMPACT, &sched->inner);
	buf_add(&sched->outer, bundle->events.data, bundle->events.len);
	perfetto_packet(sched->trace, 0, PACKET_FTRACE_EVENTS, &sched->outer);
	bundle->events.len = bundle->switched_at = bundle->woke_at = 0;
	dict_free(&bundle->comms);
	memset(bundle->recent, 0, sizeof(bundle->recent));
}

void perfetto_sched_flush(struct perfetto_sched *sched)
{
	for (u32 cpu = 0; cpu < sched->bundles.len; cpu++)
		flush_bundle(sched, cpu);
	sched->pending = 0;
	perfetto_trim_kernel_symbols(sched->trace);
}

void perfetto_sched_free(struct perfetto_sched *sched)
{
	vec_for_each(bundle, &sched->bundles) {
		for (int column = 0; column < COLUMNS; column++)
			buf_free(&bundle->columns[column]);
		buf_free(&bundle->events);
		dict_free(&bundle->comms);
	}
	vec_free(&sched->bundles);
	buf_free(&sched->outer);
	buf_free(&sched->inner);
}
