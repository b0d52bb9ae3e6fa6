// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Merges the CPUs' logs and the tasks' events by time. */
#include "tools/timeline/schedule.h"

#define FLUSH_AFTER_EVENTS 65536

/* A binary heap of the CPUs that have records left, with the earliest on top. */
struct merge {
	struct cpu_log *logs;
	u32_vec cpus;
};

static u64 time_at(const struct merge *merge, size_t index)
{
	const struct cpu_log *log = &merge->logs[merge->cpus.at[index]];

	return log->at[log->next].time;
}

static void sift_down(struct merge *merge, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < merge->cpus.len; at = child) {
		u32 cpu = merge->cpus.at[at];

		child += child + 1 < merge->cpus.len &&
			 time_at(merge, child + 1) < time_at(merge, child);
		if (time_at(merge, at) <= time_at(merge, child))
			return;
		merge->cpus.at[at] = merge->cpus.at[child];
		merge->cpus.at[child] = cpu;
	}
}

static void reach(struct schedule *schedule, u64 time)
{
	if (!schedule->started && time >= schedule->start)
		schedule_start(schedule);
	if (schedule->sched.pending >= FLUSH_AFTER_EVENTS)
		schedule_flush(schedule);
}

static void take_event(struct schedule *schedule, const struct task_event *event)
{
	const struct known_thread *known = threads_find(&schedule->threads, event->header.tid);
	bool was_described = known && known->described && event->change != TASK_FORKED;
	struct known_thread *thread = threads_apply(&schedule->threads, event);

	if (event->change == TASK_FORKED) {
		thread->since = event->header.time;
		if (thread->status == STATUS_ASLEEP)
			thread->status = STATUS_UNKNOWN;
	}
	/* It may never be switched to again. */
	if (was_described)
		schedule_describe(schedule, thread->cpu, event->header.time, thread);
}

/* Returns how many have been taken in all. */
static size_t take_events(struct schedule *schedule, const task_event_vec *events, size_t taken,
			  u64 until)
{
	for (; taken < events->len && events->at[taken].header.time <= until; taken++) {
		reach(schedule, events->at[taken].header.time);
		take_event(schedule, &events->at[taken]);
	}
	return taken;
}

void schedule_replay(struct schedule *schedule, struct switches *switches, task_event_vec *events,
		     u64 until)
{
	struct merge merge = { switches->logs };
	size_t taken = 0;

	for (u32 cpu = 0; cpu < switches->nr_cpus; cpu++)
		if (merge.logs[cpu].next < merge.logs[cpu].len)
			vec_push(&merge.cpus, cpu);
	for (size_t i = merge.cpus.len; i--;)
		sift_down(&merge, i);
	while (merge.cpus.len && time_at(&merge, 0) <= until) {
		u32 cpu = merge.cpus.at[0];
		struct cpu_log *log = &merge.logs[cpu];
		const struct sched_record *record = &log->at[log->next++];

		taken = take_events(schedule, events, taken, record->time);
		reach(schedule, record->time);
		schedule_take(schedule, cpu, record);
		if (log->next == log->len)
			merge.cpus.at[0] = merge.cpus.at[--merge.cpus.len];
		sift_down(&merge, 0);
	}
	vec_free(&merge.cpus);
	taken = take_events(schedule, events, taken, until);
	events->len -= taken;
	if (taken)
		memmove(events->at, events->at + taken, events->len * sizeof(*events->at));
	reach(schedule, until);
	schedule_count_waiting(schedule, until, 0);
	schedule_flush(schedule);
}
