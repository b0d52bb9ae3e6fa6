/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A task's cgroup in any hierarchy, v1 or v2. */
#pragma once

#include "bpf/lib/base.h"

#define CGROUP_HIERARCHIES_MAX 32
#define CGROUP_DEPTH_MAX 64

/* A hierarchy without controllers is reachable only through the list of all of them. */
GLOBAL u64 cgroup_in_named_hierarchy(u64 set_address, u32 hierarchy_id)
{
	struct list_head *head = &((struct css_set *)set_address)->cgrp_links, *node = head;

#pragma nounroll
	for (int i = 0; i < CGROUP_HIERARCHIES_MAX; i++) {
		struct cgrp_cset_link *link;
		struct cgroup *cgroup;

		node = BPF_CORE_READ(node, next);
		if (node == head)
			break;
		link = CONTAINER(node, struct cgrp_cset_link, cgrp_link);
		cgroup = BPF_CORE_READ(link, cgrp);
		if ((u32)BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy_id)
			return (u64)cgroup;
	}
	return 0;
}

static __always_inline struct cgroup *task_cgroup(struct task_struct *task,
						  const volatile struct cgroup_hierarchy *hierarchy)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *state;

	if (hierarchy->controller == HIERARCHY_V2)
		return BPF_CORE_READ(set, dfl_cgrp);
	if (hierarchy->controller == HIERARCHY_NAMED)
		return (struct cgroup *)cgroup_in_named_hierarchy((u64)set, hierarchy->id);
	bpf_probe_read_kernel(&state, sizeof(void *),
			      (void **)&set->subsys + hierarchy->controller);
	return BPF_CORE_READ(state, cgroup);
}

/* NULL on a kernel without the memory controller. */
static __always_inline struct mem_cgroup___memcg *task_memcg(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct mem_cgroup___memcg *memcg = NULL;

	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		bpf_probe_read_kernel(
			&memcg, sizeof(void *),
			(void **)&set->subsys +
				bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	return memcg;
}

static __always_inline u64 cgroup_id(struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, kn, id);
}

/* For a typed pointer. */
static __always_inline u64 task_cgroup_id(struct task_struct *task,
					  const volatile struct cgroup_hierarchy *hierarchy)
{
	if (hierarchy->controller == HIERARCHY_V2)
		return KREAD(task, cgroups, dfl_cgrp, kn, id);
	return cgroup_id(task_cgroup(task, hierarchy));
}

static __always_inline u64 memcg_id(struct mem_cgroup___memcg *memcg)
{
	/* `css` is its first member. */
	return cgroup_id(BPF_CORE_READ((struct cgroup_subsys_state *)memcg, cgroup));
}

GLOBAL int cgroup_is_within(u64 cgroup_address, u64 ancestor_id)
{
	struct cgroup *cgroup = (struct cgroup *)cgroup_address;

#pragma nounroll
	for (int i = 0; i < CGROUP_DEPTH_MAX && cgroup; i++) {
		if (cgroup_id(cgroup) == ancestor_id)
			return true;
		/* `self` is a cgroup's first member. */
		cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	}
	return false;
}
