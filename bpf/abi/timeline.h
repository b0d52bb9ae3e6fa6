/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Switches and wakings go to a ring for each CPU, which user space maps and the kernel overwrites.
 * Threads' names change seldom, and go through the usual ring buffer.
 */
#pragma once

#include "bpf/abi/event.h"

/* In place of the id of a task outside our pid namespace. No real one is as large. */
#define TID_HIDDEN (1 << 22)
#define CALL_ABI_SHIFT 10
#define SCHED_RECORD_LAP (1ULL << 63)

enum timeline_syscall {
	SYSCALL_FUTEX = 1,
	SYSCALL_FLOCK,
	SYSCALL_FCNTL,
	SYSCALL_SEND,
};

enum sched_kind {
	SCHED_SWITCH, /* to `tid`; the state and the reason are of the task that leaves */
	SCHED_WAKING,
	SCHED_HOLDER, /* of what the task that leaves at the next switch waits for */
	SCHED_FIRST,  /* who ran before the CPU's first switch */
	SCHED_MISSED, /* who ran before the next switch, since one that the kernel did not report */
	SCHED_LOST,   /* from user space: the records before this one were overwritten */
};

/* In the order of the bits by which ftrace reports them. */
enum sched_state {
	SCHED_RUNNABLE,
	SCHED_SLEEPING,
	SCHED_UNINTERRUPTIBLE,
	SCHED_STOPPED,
	SCHED_TRACED,
	SCHED_DEAD,
	SCHED_ZOMBIE,
	SCHED_PARKED,
	SCHED_IDLE_KTHREAD,
	SCHED_PREEMPTED,
};

enum wait_reason {
	WHY_UNKNOWN,
	WHY_THROTTLED,
	WHY_FROZEN,
	WHY_PAGE_FAULT,
	WHY_MEMORY,
	/* The rest have a call. */
	WHY_CALL,
	WHY_FILE_LOCK, /* its holder is a process of the initial pid namespace */
	/* And these a holder, by its id in the waiter's namespace. */
	WHY_MUTEX,
	WHY_SHARED_MUTEX,
	WHY_RWLOCK,
	WHY_JOIN,
};

/* One word, so that it is written at once. */
union sched_facts {
	struct {
		u64 tid : 23;
		u64 kind : 3;
		u64 in_scope : 1;
		u64 prev_in_scope : 1;
		u64 state : 4;
		u64 priority : 8;
		u64 reason : 4;
		u64 call : 12; /* its number, and above that its ABI */
		u64 io_wait : 1;
		u64 in_interrupt : 1;
		u64 in_send : 1; /* which it interrupted, so it may be a packet on loopback */
		u64 unused : 5;
	};
	u64 word;
};

/*
 * The top bit of both words flips with each lap of the ring. By that a reader knows a record that
 * the head covers but that has not reached it yet, as can happen on arm64.
 */
struct sched_record {
	u64 time;
	union sched_facts facts;
};

/* It has a cache line to itself. User space sets `first` and `size`, a power of two. */
struct sched_ring {
	u64 head; /* records written so far */
	u32 first, size;
	u64 running; /* the address of the task that the last switch was to */
	u64 stack_size;
	u64 padding[12];
};

enum task_change {
	TASK_LISTED,
	TASK_FORKED,
	TASK_RENAMED,
	TASK_EXITED,
};

struct task_event {
	struct event_header header; /* has the name from before a change */
	char new_comm[COMM_SIZE];
	u32 ppid;
	u32 inner_tid; /* in its own pid namespace */
	u32 host_tid;  /* and in the initial one */
	u16 change;
	u16 is_kthread;
};

struct listed_task {
	struct task_event event;
	union sched_facts facts;
	u32 holder;
	u16 cpu, on_cpu;
};
