// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/runqlat.h"
#include "bpf/lib/hist.h"
#include "bpf/lib/scope.h"

/* A task's count of switches numbers its waits, which shows any whose hooks did not run. */
struct queued {
	u64 since;
	u64 begun;    /* the wait that `since` is the start of */
	u64 finished; /* the last that is accounted for */
};

CONFIG(struct runqlat_config);
TASK_STATE(queued, struct queued)
HIST_BY_KEY(struct runqlat_key)

static __always_inline u64 wait_number(struct task_struct *task)
{
	return 1 + KREAD(task, nvcsw) + KREAD(task, nivcsw);
}

/* The state to put the time in, or NULL if this starts no wait that we want. */
static __always_inline struct queued *begin_wait(struct task_struct *task)
{
	struct queued *queued =
		!task_is_idle(task) && scope_has_task(task) ? queued_create(task) : NULL;
	u64 number = wait_number(task);

	/* A task that was preempted on its way to sleep can be woken while it waits. */
	if (!queued || queued->begun == number)
		return NULL;
	if (!queued->begun)
		queued->finished = number - 1;
	queued->begun = number;
	return queued;
}

/* When the wait that ends now began, or 0. */
static __always_inline u64 end_wait(struct task_struct *task)
{
	struct queued *queued = task_is_idle(task) ? NULL : queued_find(task);
	u64 number = wait_number(task), missed;

	if (!queued || queued->finished >= number)
		return 0;
	missed = number - queued->finished - (queued->begun == number);
	queued->finished = number;
	if (missed && scope_has_task(task))
		lose_many(LOSS_UNMATCHED, missed);
	return queued->begun == number ? queued->since : 0;
}

static __always_inline int woken(struct task_struct *task)
{
	/* One that is woken before it has left the CPU does not wait. */
	struct queued *queued = task_on_cpu(task) ? NULL : begin_wait(task);

	if (queued)
		queued->since = bpf_ktime_get_ns();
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
	struct queued *queued =
		preempt || task_state(prev) == TASK_RUNNING ? begin_wait(prev) : NULL;
	u64 since = end_wait(next), now;

	if (!queued && !since)
		return 0;
	now = bpf_ktime_get_ns();
	if (queued)
		queued->since = now;
	if (since)
		record(next, now > since ? now - since : 0);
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
