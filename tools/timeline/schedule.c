// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Follows what each CPU runs and what each thread waits for. A task outside the scope is left out,
 * so that its CPU looks idle, unless it wakes a thread of the scope or keeps one waiting. A woken
 * thread's CPU is known only when it gets there, so the runs before that are kept and shown late.
 */
#include "tools/timeline/schedule.h"

#define HIDDEN_RUNS_MAX 1024

void schedule_init(struct schedule *schedule, struct output *output, u32 nr_cpus, u64 start)
{
	*schedule = (struct schedule){ .output = output,
				       .cpus = mem_zalloc(nr_cpus * sizeof(struct cpu_track)),
				       .nr_cpus = nr_cpus,
				       .start = start,
				       .described = mem_zalloc(TID_LOST(nr_cpus) / 8 + 1),
				       .waiting.written = UNKNOWN };
}

void schedule_free(struct schedule *schedule)
{
	for (u32 cpu = 0; cpu < schedule->nr_cpus; cpu++)
		vec_free(&schedule->cpus[cpu].hidden);
	free(schedule->cpus);
	free(schedule->described);
	perfetto_sched_free(&schedule->sched);
	threads_free(&schedule->threads);
	buf_free(&schedule->text);
}

static bool waits_for_cpu(const struct known_thread *thread)
{
	return thread->status == STATUS_WOKEN || thread->status == STATUS_PREEMPTED;
}

static void set_status(struct schedule *schedule, struct known_thread *thread,
		       enum thread_status status, u64 time)
{
	int change = -waits_for_cpu(thread);
	u32 *preempted = &schedule->cpus[thread->cpu].preempted;

	if (thread == &schedule->threads.overflow)
		return;
	*preempted += (status == STATUS_PREEMPTED) - (thread->status == STATUS_PREEMPTED);
	thread->status = status;
	thread->since = time;
	change += waits_for_cpu(thread);
	if (change)
		schedule_count_waiting(schedule, time, change);
}

static enum thread_status status_after(union sched_facts left)
{
	if (left.state == SCHED_DEAD)
		return STATUS_UNKNOWN;
	if (left.state != SCHED_RUNNABLE && left.state != SCHED_PREEMPTED)
		return STATUS_ASLEEP;
	return left.reason == WHY_THROTTLED ? STATUS_THROTTLED : STATUS_PREEMPTED;
}

static void end_wait(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread)
{
	if (thread->status == STATUS_ASLEEP || thread->status == STATUS_THROTTLED)
		schedule_write_wait(schedule, cpu, time, thread);
}

static u32 tid_in(union sched_facts facts, u32 cpu)
{
	return facts.tid == TID_HIDDEN ? TID_OTHER_NAMESPACE(cpu) : facts.tid;
}

/* NULL for the idle task, and for those that are in no namespace of ours. */
static struct known_thread *thread_in(struct schedule *schedule, union sched_facts facts)
{
	struct known_thread *thread;

	if (!facts.tid || facts.tid == TID_HIDDEN)
		return NULL;
	thread = threads_get(&schedule->threads, facts.tid);
	thread->priority = facts.priority;
	thread->in_scope = facts.in_scope;
	return thread;
}

static void place(struct schedule *schedule, u32 cpu, u64 time, union sched_facts facts,
		  struct known_thread *thread)
{
	schedule->cpus[cpu].tid = tid_in(facts, cpu);
	schedule->cpus[cpu].since = time;
	schedule->cpus[cpu].start_was_missed = false;
	if (!thread)
		return;
	set_status(schedule, thread, STATUS_RUNNING, time);
	thread->cpu = cpu;
}

void schedule_seed(struct schedule *schedule, const listed_task_vec *listed)
{
	vec_for_each(task, listed)
		threads_apply(&schedule->threads, &task->event);
	vec_for_each(task, listed) {
		struct known_thread *thread = thread_in(schedule, task->facts);

		if (!thread || task->cpu >= schedule->nr_cpus)
			continue;
		thread->cpu = task->cpu;
		thread_set_wait(&schedule->threads, thread, task->facts, task->holder);
		if (task->on_cpu)
			place(schedule, task->cpu, 0, task->facts, thread);
		else if (thread->in_scope)
			set_status(schedule, thread, status_after(task->facts), 0);
	}
}

void schedule_rewind(struct schedule *schedule, const struct switches *switches,
		     const task_event_vec *events, u64 listed_at)
{
	for (u32 cpu = 0; cpu < schedule->nr_cpus; cpu++) {
		const struct cpu_log *log = &switches->logs[cpu];
		bool has_switched = false;

		for (size_t i = log->next; i < log->len; i++) {
			union sched_facts facts = log->at[i].facts;
			struct known_thread *thread = threads_find(&schedule->threads, facts.tid);

			if (log->at[i].time > listed_at)
				break;
			/* With no switch before it, the task has run all along. */
			if (!has_switched &&
			    (facts.kind == SCHED_FIRST || facts.kind == SCHED_SWITCH))
				schedule->cpus[cpu].tid =
					facts.kind == SCHED_FIRST ? tid_in(facts, cpu) : 0;
			has_switched |= facts.kind == SCHED_FIRST || facts.kind == SCHED_SWITCH;
			if (thread && facts.kind != SCHED_HOLDER)
				set_status(schedule, thread, STATUS_UNKNOWN, 0);
		}
	}
	for (size_t i = events->len; i--;) {
		const struct task_event *event = &events->at[i];

		if (event->change == TASK_FORKED)
			set_status(schedule, threads_get(&schedule->threads, event->header.tid),
				   STATUS_UNKNOWN, 0);
		threads_undo(&schedule->threads, event);
	}
}

static void hide_run(struct cpu_track *track, u64 end)
{
	size_t half = HIDDEN_RUNS_MAX / 2;

	if (track->hidden.len == HIDDEN_RUNS_MAX) {
		memcpy(track->hidden.at, track->hidden.at + half, half * sizeof(*track->hidden.at));
		track->hidden.len = half;
	}
	vec_push(&track->hidden, (struct hidden_run){ track->since, end, track->tid });
}

static void take_switch(struct schedule *schedule, u32 cpu, u64 time, union sched_facts facts)
{
	struct cpu_track *track = &schedule->cpus[cpu];
	struct known_thread *next = thread_in(schedule, facts);
	struct known_thread *prev =
		track->tid ? threads_find(&schedule->threads, track->tid) : NULL;
	u32 shown;

	/* In a pid namespace of ours it is about to lose its id, so its last run would go unseen.
	 */
	if (prev && prev->exited_at && prev->host_tid != prev->tid &&
	    status_after(facts) != STATUS_ASLEEP)
		facts.state = SCHED_DEAD;
	/* It may have come into the scope while it ran. */
	if (prev)
		prev->in_scope = facts.prev_in_scope;
	if (next && facts.in_scope && waits_for_cpu(next))
		schedule_reveal(schedule, cpu, next->since);
	if (facts.prev_in_scope)
		schedule_reveal(schedule, cpu, track->since);
	if (prev) {
		set_status(schedule, prev, STATUS_UNKNOWN, time);
		prev->cpu = cpu;
		thread_set_wait(&schedule->threads, prev, facts, track->holder);
		if (facts.prev_in_scope)
			set_status(schedule, prev, status_after(facts), time);
	}
	if (prev && facts.prev_in_scope && schedule->on_switch && schedule->started)
		schedule->on_switch(schedule->context, prev,
				    track->start_was_missed ? 0 : track->since, next);
	if (next)
		end_wait(schedule, cpu, time, next);
	if (track->tid && !track->shown && schedule->writes)
		hide_run(track, time);
	place(schedule, cpu, time, facts, next);
	shown = facts.in_scope || track->preempted ? track->tid : 0;
	if (shown || track->shown)
		schedule_write_switch(schedule, cpu, time, facts.state, shown);
	schedule->switches += schedule->started && (facts.in_scope || facts.prev_in_scope);
}

static void take_waking(struct schedule *schedule, u32 cpu, u64 time, union sched_facts facts)
{
	struct known_thread *thread = thread_in(schedule, facts);

	if (!thread || (thread->status != STATUS_ASLEEP && thread->status != STATUS_UNKNOWN))
		return;
	if (!facts.in_interrupt || facts.in_send)
		schedule_reveal(schedule, cpu, schedule->cpus[cpu].since);
	end_wait(schedule, cpu, time, thread);
	schedule_write_waking(schedule, cpu, time, thread, facts.in_interrupt);
	thread_set_wait(&schedule->threads, thread, facts, 0);
	set_status(schedule, thread,
		   facts.reason == WHY_THROTTLED ? STATUS_THROTTLED : STATUS_WOKEN, time);
}

/* Any thread may have woken and slept again in records that are lost. */
static void forget_waits(struct schedule *schedule, u32 cpu, u64 time, bool write_them)
{
	struct known_thread *thread;

	dict_for_each(thread, &schedule->threads.by_tid) {
		if (write_them)
			end_wait(schedule, cpu, time, thread);
		if (thread->status != STATUS_RUNNING)
			set_status(schedule, thread, STATUS_UNKNOWN, time);
	}
}

static void lose_track(struct schedule *schedule, u32 cpu, u64 since, bool matters)
{
	struct cpu_track *track = &schedule->cpus[cpu];
	struct known_thread *thread = threads_find(&schedule->threads, track->tid);

	if (thread && thread->status == STATUS_RUNNING && thread->cpu == cpu)
		set_status(schedule, thread, STATUS_UNKNOWN, since);
	if (matters || track->shown)
		schedule_write_switch(schedule, cpu, since, SCHED_SLEEPING, TID_LOST(cpu));
	track->tid = track->shown;
	track->since = since;
	track->hidden.len = 0;
}

static void end_loss(struct schedule *schedule, u32 cpu, u64 time)
{
	struct cpu_track *track = &schedule->cpus[cpu];

	forget_waits(schedule, cpu, time, false);
	schedule_write_loss(schedule, cpu, track->lost_since, time);
	track->lost_since = 0;
}

/* The record names the task that the next switch is from. */
static void find_running(struct schedule *schedule, u32 cpu, u64 time, union sched_facts facts)
{
	struct cpu_track *track = &schedule->cpus[cpu];
	struct known_thread *thread = thread_in(schedule, facts);

	if (facts.kind == SCHED_MISSED) {
		const struct known_thread *last = threads_find(&schedule->threads, track->tid);
		bool matters = facts.in_scope || (last && last->in_scope);

		schedule->missed += schedule->started && matters;
		lose_track(schedule, cpu, track->seen_at, matters);
	} else if (track->tid == tid_in(facts, cpu)) {
		return;
	}
	if (thread)
		end_wait(schedule, cpu, time, thread);
	place(schedule, cpu, time, facts, thread);
	track->start_was_missed = true;
	if (track->shown || facts.in_scope)
		schedule_write_switch(schedule, cpu, time, SCHED_SLEEPING,
				      facts.in_scope ? track->tid : 0);
}

void schedule_take(struct schedule *schedule, u32 cpu, const struct sched_record *record)
{
	struct cpu_track *track = &schedule->cpus[cpu];
	union sched_facts facts = record->facts;

	if (track->lost_since && facts.kind != SCHED_LOST)
		end_loss(schedule, cpu, record->time);
	switch (facts.kind) {
	case SCHED_SWITCH:
		take_switch(schedule, cpu, record->time, facts);
		break;
	case SCHED_WAKING:
		take_waking(schedule, cpu, record->time, facts);
		break;
	case SCHED_FIRST:
	case SCHED_MISSED:
		find_running(schedule, cpu, record->time, facts);
		break;
	case SCHED_LOST:
		forget_waits(schedule, cpu, record->time, true);
		lose_track(schedule, cpu, record->time, true);
		track->lost_since = track->lost_since ?: record->time;
		break;
	default:
		break;
	}
	track->holder = facts.kind == SCHED_HOLDER ? facts.tid : 0;
	track->seen_at = record->time;
}

/* A thread has a track only once it has run, so each that waits gets a run of no length. */
void schedule_start(struct schedule *schedule)
{
	enum sched_state state = SCHED_RUNNABLE;
	u64 start = schedule->start;
	struct known_thread *thread;

	schedule->started = true;
	schedule->writes = schedule->output->format == FORMAT_PERFETTO;
	schedule->sched.trace = schedule->writes ? perfetto_of(schedule->output) : NULL;
	dict_for_each(thread, &schedule->threads.by_tid) {
		bool is_idle_kthread = thread->is_kthread && thread->status == STATUS_ASLEEP &&
				       thread->left.state != SCHED_UNINTERRUPTIBLE;

		thread->since = MAX(thread->since, start);
		thread->is_new = false;
		if (!thread->in_scope || !thread->pid || is_idle_kthread ||
		    thread->status == STATUS_UNKNOWN || thread->status == STATUS_RUNNING)
			continue;
		schedule_write_switch(schedule, 0, start, state, thread->tid);
		state = thread->status == STATUS_ASLEEP ? thread->left.state : SCHED_RUNNABLE;
	}
	for (u32 cpu = 0; cpu < schedule->nr_cpus; cpu++) {
		struct cpu_track *track = &schedule->cpus[cpu];

		thread = threads_find(&schedule->threads, track->tid);
		track->since = track->seen_at = start;
		if ((thread && thread->in_scope) || (track->tid && track->preempted))
			schedule_write_switch(schedule, cpu, start, state, track->tid);
		else if (track->shown)
			schedule_write_switch(schedule, cpu, start, state, 0);
		state = SCHED_RUNNABLE;
	}
	schedule_count_waiting(schedule, start, 0);
}

void schedule_finish(struct schedule *schedule, u64 end)
{
	struct known_thread *thread;

	if (!schedule->started)
		schedule_start(schedule);
	dict_for_each(thread, &schedule->threads.by_tid) {
		if (waits_for_cpu(thread))
			schedule_reveal(schedule, thread->cpu, thread->since);
		end_wait(schedule, 0, end, thread);
	}
	for (u32 cpu = 0; cpu < schedule->nr_cpus; cpu++) {
		if (schedule->cpus[cpu].lost_since)
			end_loss(schedule, cpu, end);
		if (schedule->cpus[cpu].shown)
			schedule_write_switch(schedule, cpu, end, SCHED_RUNNABLE, 0);
	}
	schedule_count_waiting(schedule, end, 0);
	if (schedule->threads.overflowed && schedule->writes)
		perfetto_mark(schedule->sched.trace, end,
			      "some threads found no room, and have no name");
	schedule_flush(schedule);
}
