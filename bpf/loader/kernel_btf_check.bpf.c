// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/lib/task.h"

/* Whether the caller, read by the offsets of --btf, is what the kernel's helpers say it is. */
SEC("raw_tp")
int offsets_fit(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	u64 ids = bpf_get_current_pid_tgid(), comm[2], read[2] = {};

	bpf_get_current_comm(comm, sizeof(comm));
	task_comm(task, (char *)read);
	return BPF_CORE_READ(task, pid) == (int)ids &&
	       BPF_CORE_READ(task, tgid) == (int)(ids >> 32) && read[0] == comm[0] &&
	       task_uid(task) == (u32)bpf_get_current_uid_gid() &&
	       BPF_CORE_READ(task, group_leader, tgid) == (int)(ids >> 32) &&
	       BPF_CORE_READ(task, mm, arg_start) &&
	       BPF_CORE_READ(task, mm, arg_start) < BPF_CORE_READ(task, mm, arg_end);
}
