/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The threads of the host, as of some moment in a timeline. One is kept for a while after its exit.
 */
#pragma once

#include "bpf/abi/timeline.h"
#include "common/base/buf.h"
#include "common/base/dict.h"

#define RECENT_THREADS 1024

enum thread_status {
	STATUS_UNKNOWN,
	STATUS_RUNNING,
	STATUS_WOKEN,
	STATUS_PREEMPTED,
	STATUS_THROTTLED,
	STATUS_ASLEEP,
};

struct known_thread {
	u32 tid, pid; /* the pid is 0 if it was never named */
	u32 ppid, inner_tid, host_tid;
	char comm[COMM_SIZE];
	u64 exited_at;
	bool is_kthread, in_scope;
	bool described; /* in the trace, under this name */
	bool is_new;	/* and not yet described under any */
	u8 priority;
	u32 cpu; /* where it last ran */
	enum thread_status status;
	u64 since;
	union sched_facts left; /* how it last left its CPU */
	u32 holder;		/* a tid of ours, or 0 */
	u64 last_reason;	/* that the trace gives for it */
};

struct threads {
	struct dict by_tid;
	struct dict aliases;			     /* tids by their ids in other pid namespaces */
	struct known_thread *recent[RECENT_THREADS]; /* by their ids' low bits; saves hashing */
	struct known_thread overflow;
	bool overflowed;
};

struct known_thread *threads_find(struct threads *threads, u32 tid);
/* It has no name if it is new. With the table full, all new ones are one. */
struct known_thread *threads_get(struct threads *threads, u32 tid);
struct known_thread *threads_apply(struct threads *threads, const struct task_event *event);
/* Goes back to before the event. */
void threads_undo(struct threads *threads, const struct task_event *event);
void threads_forget_exited(struct threads *threads, u64 before);
void threads_free(struct threads *threads);

/* Sets `left` and `holder`. BPF's word for the holder is believed only if that is a live thread. */
void thread_set_wait(struct threads *threads, struct known_thread *thread, union sched_facts left,
		     u32 holder);
/* Adds why it is off its CPU, if that is known. */
void thread_write_reason(struct threads *threads, const struct known_thread *thread,
			 struct buf *out);
