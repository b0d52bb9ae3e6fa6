/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Replays the CPUs' records and the tasks' events in the order of time, and writes the trace. */
#pragma once

#include "common/out/output.h"
#include "common/out/perfetto_sched.h"
#include "tools/timeline/switches.h"
#include "tools/timeline/threads.h"

/* A stretch on a CPU of a task outside the scope, which is written only if it turns out to matter.
 */
struct hidden_run {
	u64 from, to;
	u32 tid;
};

struct cpu_track {
	u32 tid; /* that runs; 0 if it is idle, or that is not known */
	u64 since;
	bool start_was_missed;
	u32 shown; /* who runs according to the trace; 0 for nobody */
	u64 shown_since;
	u64 seen_at;	/* its last record */
	u32 holder;	/* for its next switch */
	u32 preempted;	/* threads of the scope that it has put aside */
	u64 lost_since; /* or 0 */
	VEC(struct hidden_run) hidden;
};

/* A thread of the scope has left a CPU, which it got at `since`, or 0 if that is not known. `next`
 * is NULL for no thread. */
typedef void switch_fn(void *context, const struct known_thread *prev, u64 since,
		       const struct known_thread *next);

struct schedule {
	struct output *output;
	switch_fn *on_switch; /* optional */
	void *context;
	struct perfetto_sched sched;
	struct threads threads;
	struct cpu_track *cpus;
	u32 nr_cpus;
	u64 start; /* earlier records are replayed, but not written */
	bool started;
	bool writes;   /* it has started, and the output is a trace */
	u64 switches;  /* from or to the scope, since then */
	u64 missed;    /* and those that the kernel did not report */
	u8 *described; /* a bit for each tid that the trace has had */
	struct {
		u32 now;
		u64 changed_at, bucket_end, sum_ns, written;
	} waiting;
	struct buf text;
};

void schedule_init(struct schedule *schedule, struct output *output, u32 nr_cpus, u64 start);
/* Takes names from a list of tasks, and where they are. */
void schedule_seed(struct schedule *schedule, const listed_task_vec *listed);
/*
 * For a list that was made at `listed_at`, after the start: goes back over the events, and doubts
 * the states of the threads that have records from the logs' `next` up to then.
 */
void schedule_rewind(struct schedule *schedule, const struct switches *switches,
		     const task_event_vec *events, u64 listed_at);
/* Up to this time. It advances the logs, and takes what it uses from the sorted events. */
void schedule_replay(struct schedule *schedule, struct switches *switches, task_event_vec *events,
		     u64 until);
void schedule_finish(struct schedule *schedule, u64 end);
void schedule_free(struct schedule *schedule);

/* The rest is between schedule.c, which knows what happens, and schedule_write.c. */

/* Stand-ins for what is no thread of ours. Each CPU has its own, as a thread runs on only one. */
#define TID_OTHER_NAMESPACE(cpu) (TID_HIDDEN + 2 * (cpu))
#define TID_LOST(cpu) (TID_HIDDEN + 2 * (cpu) + 1)

void schedule_take(struct schedule *schedule, u32 cpu, const struct sched_record *record);
void schedule_start(struct schedule *schedule);

/* These write only while `writes` is set. `state` is of whoever the trace has on that CPU. */
void schedule_write_switch(struct schedule *schedule, u32 cpu, u64 time, enum sched_state state,
			   u32 tid);
void schedule_write_waking(struct schedule *schedule, u32 cpu, u64 time,
			   struct known_thread *thread, bool in_interrupt);
/* Says why a thread was off its CPU, as that ends. */
void schedule_write_wait(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread);
void schedule_describe(struct schedule *schedule, u32 cpu, u64 time, struct known_thread *thread);
/* Shows who has had a CPU between the two times. */
void schedule_reveal(struct schedule *schedule, u32 cpu, u64 from);
void schedule_count_waiting(struct schedule *schedule, u64 time, int change);
void schedule_write_loss(struct schedule *schedule, u32 cpu, u64 from, u64 to);
void schedule_flush(struct schedule *schedule);
