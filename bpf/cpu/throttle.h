/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Whether a runnable task is kept waiting by a cgroup's CPU quota, and not by other tasks. */
#pragma once

#include "bpf/lib/task.h"

struct throttle_mark {
	u64 queue;
	u64 clock;
};

/* The task's cgroup's run queue on its CPU; NULL without group scheduling. */
static __always_inline void *task_queue(struct task_struct *task)
{
	struct task_struct___group *grouped = (void *)task;

	return bpf_core_field_exists(grouped->se.cfs_rq) ? KREAD(grouped, se.cfs_rq) : NULL;
}

/* Newer kernels throttle each task as it returns to user mode; older ones, its whole queue. */
static __always_inline bool throttles_tasks(void)
{
	return bpf_core_field_exists(((struct task_struct___throttled *)0)->throttled);
}

static __always_inline bool task_is_throttled(struct task_struct *task)
{
	struct cfs_rq___bandwidth *queue = task_queue(task);

	if (throttles_tasks())
		return KREAD((struct task_struct___throttled *)task, throttled);
	return bpf_core_field_exists(queue->throttle_count) && BPF_CORE_READ(queue, throttle_count);
}

/* How long the queue has been throttled in all, by its own quota or an ancestor's. */
static __always_inline u64 throttled_clock(struct cfs_rq___pelt_clock *queue)
{
	if (throttles_tasks() || !bpf_core_field_exists(queue->throttled_clock_pelt_time))
		return 0;
	return BPF_CORE_READ(queue, throttled_clock_pelt_time);
}

/* At switch-out. Returns whether the task is throttled already. */
static __always_inline bool throttle_begin(struct throttle_mark *mark, struct task_struct *task)
{
	mark->queue = (u64)task_queue(task);
	mark->clock = throttled_clock((void *)mark->queue);
	return task_is_throttled(task);
}

/* A task that was merely preempted is throttled with its queue, if a sibling uses up the quota. */
static __always_inline bool throttle_took_most(const struct throttle_mark *mark,
					       struct task_struct *task, u64 waited)
{
	return throttled_clock((void *)mark->queue) - mark->clock > waited / 2 ||
	       (!task_on_cpu(task) && task_is_throttled(task));
}
