/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400

#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_WQ_WORKER 0x20
#define PF_USER_WORKER 0x4000 /* where there is a struct vhost_task */
#define PF_KSWAPD 0x20000
#define PF_KTHREAD 0x200000

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct cred {
	struct {
		unsigned int val;
	} uid;
};

struct cfs_rq___bandwidth {
	int throttle_count;
};

struct cfs_rq___pelt_clock { /* from 5.19, and backported */
	__u64 throttled_clock_pelt_time;
};

struct sched_entity___group {
	struct cfs_rq *cfs_rq;
};

struct task_struct {
	void *stack;
	unsigned int flags;
	struct mm_struct *mm;
	unsigned int in_execve : 1;
	unsigned int in_iowait : 1;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	const struct cred *real_cred;
	char comm[16];
	struct fs_struct *fs;
	struct files_struct *files;
	struct css_set *cgroups;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	int static_prio;
	unsigned int policy;
	int nr_cpus_allowed;
};

struct task_struct___psi {
	unsigned int in_memstall : 1;
};

struct nsproxy___mounts {
	struct mnt_namespace *mnt_ns;
};

struct signal_struct___oom {
	short oom_score_adj;
};

struct task_struct___shared {
	struct nsproxy___mounts *nsproxy;
	struct signal_struct___oom *signal;
};

struct task_struct___state { /* before 5.14 */
	long state;
};

struct task_struct___private_state {
	unsigned int __state;
};

struct task_struct___smp { /* an int, later a byte: read it as a bitfield */
	unsigned int on_cpu;
};

struct task_struct___group {
	struct sched_entity___group se;
};

struct task_struct___throttled { /* from 6.18 */
	bool throttled;
};

struct task_struct___vmap_stack {
	struct vm_struct *stack_vm_area;
};

struct vhost_task { /* from 6.4 */
	struct task_struct *task;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};
