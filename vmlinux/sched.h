/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

/* The flags of contention_begin. */
#define LCB_F_SPIN 0x1
#define LCB_F_READ 0x2
#define LCB_F_WRITE 0x4
#define LCB_F_RT 0x8
#define LCB_F_PERCPU 0x10
#define LCB_F_MUTEX 0x20

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth___quota {
	__s64 period;
	__u64 quota;
	struct hrtimer period_timer;
};

struct task_group___quota {
	struct cgroup_subsys_state css;
	struct cfs_bandwidth___quota cfs_bandwidth;
};

struct cfs_rq___quota { /* with CONFIG_CFS_BANDWIDTH */
	struct task_group___quota *tg;
	int runtime_enabled;
	int throttle_count;
};

struct sched_entity___nested { /* with CONFIG_FAIR_GROUP_SCHED */
	struct sched_entity___nested *parent;
	struct cfs_rq___quota *cfs_rq;
};

struct task_struct___nested {
	struct sched_entity___nested se;
};

struct cfs_rq___of_cpu { /* with CONFIG_FAIR_GROUP_SCHED */
	struct rq___length *rq;
};

struct cfs_rq___runnable { /* from 6.14, and backported */
	unsigned int h_nr_queued;
	unsigned int h_nr_runnable;
};

struct cfs_rq___delayed { /* 6.13, and backported */
	unsigned int h_nr_delayed;
};

struct rq___length {
	unsigned int nr_running;
	struct cfs_rq___runnable cfs;
};

struct rq___clock {
	__u64 clock;
	__u64 clock_task;
};

struct cfs_rq___clock { /* with CONFIG_FAIR_GROUP_SCHED */
	struct rq___clock *rq;
};

struct sched_entity___clock {
	__u64 exec_start;
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime;
	struct cfs_rq___clock *cfs_rq;
};

struct sched_info___clock { /* with CONFIG_SCHED_INFO */
	unsigned long long last_arrival;
};

struct task_struct___clock {
	struct sched_entity___clock se;
	struct sched_info___clock sched_info;
};

struct task_struct___placed {
	int prio;
	int wake_cpu;
};

struct work_struct {
	void *func;
};

struct workqueue_struct {
	char name[1];
};

struct pool_workqueue {
	struct workqueue_struct *wq;
};
