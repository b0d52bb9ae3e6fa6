/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What Perfetto draws its CPU tracks and thread states from. Times must not fall within one CPU's
 * switches, nor within its wakings. A name is a task's comm, in COMM_SIZE bytes.
 */
#pragma once

#include "common/base/dict.h"
#include "common/out/perfetto.h"

struct perfetto_task {
	u32 tid;
	s32 priority;
	const char *comm;
};

/* Set `trace` in a zeroed one. */
struct perfetto_sched {
	struct perfetto *trace;
	VEC(struct sched_bundle) bundles; /* by CPU */
	struct buf outer, inner;
	size_t pending; /* events since the last flush */
};

/* The task that leaves is the one that the last switch was to. `state` is ftrace's prev_state. */
void perfetto_switch(struct perfetto_sched *sched, u32 cpu, u64 time, u32 state,
		     struct perfetto_task next);
/* The waker is the task that runs on `cpu`. */
void perfetto_waking(struct perfetto_sched *sched, u32 cpu, u64 time, struct perfetto_task task,
		     u32 target_cpu, bool in_interrupt);
/* At any time between the start of a sleep and the thread's next run. */
void perfetto_blocked_reason(struct perfetto_sched *sched, u32 cpu, u64 time, u32 tid,
			     const char *reason, bool io_wait);
/* From now on, an id that the trace has had is another thread's. */
void perfetto_reuse_tid(struct perfetto_sched *sched, u32 cpu, u64 time, struct perfetto_task task,
			u32 pid, u32 ppid);
/* Puts a thread under its process, as of that time. */
void perfetto_place_thread(struct perfetto_sched *sched, u64 time, struct perfetto_task task,
			   u32 pid);
/* Writes all that has been added. */
void perfetto_sched_flush(struct perfetto_sched *sched);
void perfetto_sched_free(struct perfetto_sched *sched);
