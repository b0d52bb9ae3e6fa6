// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/runqlat.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"

CONFIG(struct runqlat_config);
TASK_STATE(queued_at, u64)
HIST_BY_KEY(struct runqlat_key)

static __always_inline u64 *wait_start(struct task_struct *task)
{
	return !task_is_idle(task) && scope_has_task(task) ? queued_at_create(task) : NULL;
}

static __always_inline int woken(struct task_struct *task)
{
	/* A task can be woken on its way to sleep: while it still runs, or once preempted. */
	u64 *since = task_on_cpu(task) ? NULL : wait_start(task);

	if (since && !*since)
		*since = bpf_ktime_get_ns();
	return 0;
}

static __always_inline void record(struct task_struct *task, u64 wait)
{
	struct runqlat_key key = {};

	if (!config.per_process && !config.per_thread && !config.per_namespace &&
	    !config.per_cgroup) {
		hist_add(wait);
		return;
	}
	if (config.per_thread) {
		key.pid = task_pid(task);
		key.tid = task_tid(task);
		task_comm(task, key.comm);
	} else if (config.per_process) {
		key.pid = task_pid(task);
		task_comm(KREAD(task, group_leader), key.comm);
	}
	if (config.per_namespace) {
		struct upid *own = task_own_upid(task);

		key.pidns = BPF_CORE_READ(own, ns, ns.inum);
	}
	if (config.per_cgroup)
		key.cgroup = cgroup_id(task_cgroup(task, &config.hierarchy));
	hist_add_keyed(&key, wait);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(switched, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	u64 *prev_since = preempt || task_state(prev) == TASK_RUNNING ? wait_start(prev) : NULL;
	u64 *next_since = task_is_idle(next) ? NULL : queued_at_find(next);
	u64 began = next_since ? *next_since : 0, now;

	if (!prev_since && !began)
		return 0;
	now = bpf_ktime_get_ns();
	if (prev_since)
		*prev_since = now;
	if (next_since && began) {
		*next_since = 0;
		record(next, now > began ? now - began : 0);
	}
	return 0;
}

SEC("tp_btf/sched_wakeup")
int BPF_PROG(wakeup, struct task_struct *task)
{
	return woken(task);
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(wakeup_new, struct task_struct *task)
{
	return woken(task);
}
