// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* What the schedule puts in the trace. A thread is described when it is first shown. */
#include "tools/timeline/schedule.h"

/* A reason takes more bytes than a switch and a waking, so short sleeps do not repeat theirs. */
#define SHORT_SLEEP_NS (100 * NS_PER_US)
/* From this length, a wait for a lock, a quota or the freezer is a slice too. */
#define SLICE_MIN_NS NS_PER_MS
#define BUCKET_NS (10 * NS_PER_MS)
#define IDLE_PRIORITY 120

static bool test_and_set(u8 *bits, u32 index)
{
	bool was_set = bits[index / 8] >> index % 8 & 1;

	bits[index / 8] |= 1 << index % 8;
	return was_set;
}

static struct perfetto_task task_of(const struct known_thread *thread)
{
	return (struct perfetto_task){ thread->tid, thread->priority - 1, thread->comm };
}

static void describe_one(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread)
{
	if (thread->described || !thread->pid)
		return;
	/* Just before, as the reader takes a packet and an event of one time in either order. */
	if (test_and_set(schedule->described, thread->tid) && thread->is_new)
		perfetto_reuse_tid(&schedule->sched, cpu, time - 1, task_of(thread), thread->pid,
				   thread->ppid);
	thread->described = true;
	thread->is_new = false;
	if (thread->tid == thread->pid)
		perfetto_name_process(schedule->sched.trace, time, thread->pid, thread->ppid,
				      thread->comm);
	perfetto_place_thread(&schedule->sched, time, task_of(thread), thread->pid);
}

void schedule_describe(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread)
{
	struct known_thread *leader;

	if (thread->described || !schedule->writes)
		return;
	leader = threads_find(&schedule->threads, thread->pid);
	if (leader)
		describe_one(schedule, cpu, time, leader);
	describe_one(schedule, cpu, time, thread);
}

void schedule_write_switch(struct schedule *schedule, u32 cpu, u64 time, enum sched_state state,
			   u32 tid)
{
	static const char stand_ins[][COMM_SIZE] = { "swapper", "[other pid ns]", "[lost]" };
	struct perfetto_task next = { tid, IDLE_PRIORITY, stand_ins[tid ? 1 + tid % 2 : 0] };
	struct cpu_track *track = &schedule->cpus[cpu];
	const struct known_thread *prev;
	const char *doubt = NULL;

	if (!schedule->writes)
		return;
	time = MAX(time, track->shown_since);
	if (tid && tid < TID_HIDDEN) {
		struct known_thread *thread = threads_get(&schedule->threads, tid);

		schedule_describe(schedule, cpu, time, thread);
		next = task_of(thread);
	}
	/* Perfetto has no state for "not known", so that is a sleep with a reason. */
	prev = track->shown ? threads_find(&schedule->threads, track->shown) : NULL;
	if (prev && tid == TID_LOST(cpu))
		doubt = "[lost]";
	else if (prev && !prev->in_scope && state != SCHED_DEAD)
		doubt = "[outside the scope]";
	if (doubt || track->shown >= TID_HIDDEN)
		state = SCHED_SLEEPING;
	perfetto_switch(&schedule->sched, cpu, time, state ? 1 << (state - 1) : 0, next);
	if (doubt)
		perfetto_blocked_reason(&schedule->sched, cpu, time + 1, prev->tid, doubt, false);
	track->shown = tid;
	track->shown_since = time;
}

void schedule_reveal(struct schedule *schedule, u32 cpu, u64 from)
{
	struct cpu_track *track = &schedule->cpus[cpu];

	if (track->shown)
		return;
	vec_for_each(run, &track->hidden) {
		if (run->to <= from)
			continue;
		schedule_write_switch(schedule, cpu, MAX(run->from, from), SCHED_RUNNABLE,
				      run->tid);
		schedule_write_switch(schedule, cpu, run->to, SCHED_SLEEPING, 0);
	}
	track->hidden.len = 0;
	if (track->tid)
		schedule_write_switch(schedule, cpu, MAX(track->since, from), SCHED_RUNNABLE,
				      track->tid);
}

void schedule_write_waking(struct schedule *schedule, u32 cpu, u64 time,
			   struct known_thread *thread, bool in_interrupt)
{
	if (!schedule->writes)
		return;
	schedule_describe(schedule, cpu, time, thread);
	perfetto_waking(&schedule->sched, cpu, time, task_of(thread), thread->cpu, in_interrupt);
}

static void write_slice(struct schedule *schedule, const struct known_thread *thread, u64 end,
			const char *reason)
{
	struct row {
		struct event_header header;
		u64 length, holder;
		const char *reason;
	} row = { { end, thread->pid, thread->tid },
		  end - thread->since,
		  thread->holder ?: UNKNOWN,
		  reason };
	static const struct column columns[] = {
		COLUMN(struct row, reason, COL_STRING, "reason", NULL, 0, IN_NAME(" ")),
		COLUMN(struct row, length, COL_UINT, "wait_ns", NULL, 0, UNTIL_TIME),
		COLUMN(struct row, holder, COL_UINT, "holder_tid", NULL, 0),
		{},
	};
	static const struct view view = { "blocked", .kind = RECORD_EVENT, .columns = columns };

	memcpy(row.header.comm, thread->comm, COMM_SIZE);
	output_record(schedule->output, &view, &(struct record){ &row, .time = end });
}

void schedule_write_wait(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread)
{
	union sched_facts left = thread->left;
	u64 key = (u64)thread->holder << 32 | left.call << 8 | left.reason << 1 | left.io_wait;
	u64 length = time - MIN(thread->since, time);
	struct buf *text = &schedule->text;

	if (!schedule->writes || !key || !thread->described ||
	    (length < SHORT_SLEEP_NS && key == thread->last_reason))
		return;
	thread->last_reason = key;
	text->len = 0;
	thread_write_reason(&schedule->threads, thread, text);
	if (thread->status == STATUS_ASLEEP)
		perfetto_blocked_reason(&schedule->sched, cpu, time - 1, thread->tid,
					text->len ? buf_str(text) : "I/O", left.io_wait);
	if (length >= SLICE_MIN_NS && (left.reason == WHY_THROTTLED || left.reason == WHY_FROZEN ||
				       (left.reason > WHY_CALL && left.reason != WHY_JOIN)))
		write_slice(schedule, thread, time, buf_str(text));
}

/* The counter is the mean over each bucket, in tenths, and is written when that changes. */
void schedule_count_waiting(struct schedule *schedule, u64 time, int change)
{
	typeof(schedule->waiting) *waiting = &schedule->waiting;

	if (schedule->writes && !waiting->bucket_end) {
		waiting->changed_at = schedule->start;
		waiting->bucket_end = schedule->start + BUCKET_NS;
	}
	while (schedule->writes && time >= waiting->bucket_end) {
		u64 sum = waiting->sum_ns +
			  waiting->now * (waiting->bucket_end - waiting->changed_at);
		u64 tenths = (10 * sum + BUCKET_NS / 2) / BUCKET_NS;

		if (tenths != waiting->written)
			perfetto_counter(schedule->sched.trace, waiting->bucket_end - BUCKET_NS,
					 "run queue: threads waiting for a CPU",
					 (double)tenths / 10);
		waiting->written = tenths;
		waiting->sum_ns = 0;
		waiting->changed_at = waiting->bucket_end;
		waiting->bucket_end += BUCKET_NS;
	}
	if (schedule->writes && time > waiting->changed_at) {
		waiting->sum_ns += waiting->now * (time - waiting->changed_at);
		waiting->changed_at = time;
	}
	waiting->now += change;
}

void schedule_write_loss(struct schedule *schedule, u32 cpu, u64 from, u64 to)
{
	if (!schedule->writes)
		return;
	schedule->text.len = 0;
	buf_printf(&schedule->text, "lost: CPU %u switched faster than its ring was read", cpu);
	perfetto_lost(schedule->sched.trace, MAX(from, schedule->start), to,
		      buf_str(&schedule->text));
}

void schedule_flush(struct schedule *schedule)
{
	if (schedule->writes)
		perfetto_sched_flush(&schedule->sched);
}
