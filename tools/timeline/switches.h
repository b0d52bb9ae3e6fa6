/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The loader's side of bpf/cpu/timeline.bpf.c: its rings of switches, and its list of tasks. */
#pragma once

#include "bpf/abi/timeline.h"
#include "common/run/tool.h"

typedef VEC(struct task_event) task_event_vec;
typedef VEC(struct listed_task) listed_task_vec;

/* What has been copied out of one CPU's ring, oldest first. */
struct cpu_log {
	struct sched_record *at;
	size_t len, capacity;
	size_t next;  /* the first that has not been replayed */
	u64 tail;     /* the ring's count of the first that has not been copied */
	u64 read_at;  /* none that is earlier remains to be copied */
	bool wrapped; /* the ring had overwritten some before the first */
	bool full;    /* and there was no room for those after the last */
};

struct switches {
	struct sched_ring *rings; /* these two are the kernel's memory */
	const struct sched_record *records;
	size_t nr_records;
	u32 nr_cpus, nr_online;
	u32 *sizes;
	struct cpu_log *logs;
};

extern const struct object_image timeline_image;
extern const struct shape timeline_shape;

/* The rings of the online CPUs take `per_cpu` bytes each, or less to stay within `total`. */
int switches_configure(struct switches *switches, struct job *job, u64 per_cpu, u64 total);
/* Each log has room for this percentage of its ring. With `reserve`, it takes its memory now. */
int switches_attach(struct switches *switches, struct job *job, u32 percent, bool reserve);
/* Empties the logs, so that the next read starts from the oldest in each ring. */
void switches_rewind(struct switches *switches);
/* Adds what is new to the logs, and returns how many were overwritten since the last read. */
u64 switches_read(struct switches *switches);
/* All that the kernel has written. */
u64 switches_count(const struct switches *switches);
/* Makes room by forgetting those that have been replayed. */
void switches_forget_replayed(struct switches *switches);
void switches_free(struct switches *switches);

int switches_list_tasks(struct job *job, listed_task_vec *tasks);
void task_events_sort(task_event_vec *events);
