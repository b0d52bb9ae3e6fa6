// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Keeps what /proc forgets before a record is written: short-lived processes' cgroups. */
#include "bpf/abi/container_cache.h"
#include "bpf/lib/cgroup.h"
#include "bpf/lib/task.h"

CONFIG(struct container_cache_config);

/* Both forget their oldest entries, so a failed store loses a label at most, and no event. */
MAP(members, LRU_HASH, u32, struct membership, 32768);
MAP(new_cgroups, LRU_HASH, struct cgroup_key, struct cgroup_path, 2048);

/* User space maps this, and forgets what it knows whenever it changes. */
u64 moves SEC(".data.moves");

static const struct cgroup_path no_path;

static __always_inline int remember(struct task_struct *task)
{
	struct membership none = {}, *membership;
	u32 pid = task_pid(task);

	if (!pid || pid != task_tid(task))
		return 0;
	membership = map_entry(&members, &pid, &none);
#pragma unroll
	for (u32 i = 0; i < CONTAINER_HIERARCHIES_MAX; i++)
		if (membership && i < config.nr_hierarchies)
			membership->cgroups[i] =
				cgroup_id(task_cgroup(task, &config.hierarchies[i]));
	return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(born, struct task_struct *task)
{
	return remember(task);
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(exited, struct task_struct *task)
{
	return remember(task);
}

SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(moved, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	remember(task);
	__sync_fetch_and_add(&moves, 1);
	return 0;
}

SEC("tp_btf/cgroup_mkdir")
int BPF_PROG(made, struct cgroup *cgroup, const char *path)
{
	struct cgroup_key key = { BPF_CORE_READ(cgroup, root, hierarchy_id), cgroup_id(cgroup) };
	struct cgroup_path *kept;

#pragma unroll
	for (u32 i = 0; i < CONTAINER_HIERARCHIES_MAX; i++) {
		if (i >= config.nr_hierarchies || config.hierarchies[i].id != key.hierarchy)
			continue;
		kept = map_entry(&new_cgroups, &key, &no_path);
		if (kept)
			bpf_probe_read_kernel_str(kept->text, sizeof(kept->text), path);
	}
	return 0;
}
