/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Histograms that the user can split by process, thread, pid namespace or cgroup. */
#pragma once

#include "bpf/lib/cgroup.h"
#include "bpf/lib/hist.h"
#include "bpf/abi/task_hist.h"
#include "bpf/lib/task.h"

const volatile struct task_split split SEC(".rodata.split");

HIST_BY_KEY(struct task_key)

static __always_inline void task_hist_add(struct task_struct *task, u64 value)
{
	struct task_key key = {};

	if (!split.per_process && !split.per_thread && !split.per_namespace && !split.per_cgroup) {
		hist_add(value);
		return;
	}
	if (split.per_thread) {
		key.pid = task_pid(task);
		key.tid = task_tid(task);
		typed_task_comm(task, key.comm);
	} else if (split.per_process) {
		key.pid = task_pid(task);
		typed_task_comm(KREAD(task, group_leader), key.comm);
	}
	if (split.per_namespace) {
		struct upid *own = task_own_upid(task);

		key.pidns = BPF_CORE_READ(own, ns, ns.inum);
	}
	if (split.per_cgroup)
		key.cgroup = task_cgroup_id(task, &split.hierarchy);
	hist_add_keyed(&key, value);
}
