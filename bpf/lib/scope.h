/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Which tasks a run is about. Ask where an operation starts, never at its completion. */
#pragma once

#include "bpf/lib/cgroup.h"
#include "bpf/abi/id_prefilter.h"
#include "bpf/lib/task.h"
#include "bpf/lib/task_state.h"

#define TYPED_CGROUP_LEVELS 6

const volatile struct id_prefilters prefilters SEC(".rodata.prefilters");

/* Maps named shared_* are one map for all objects of a run. */
MAP(shared_pids, HASH, u32, u8, 1);
MAP(shared_tids, HASH, u32, u8, 1);
BORROWED_TASK_STATE(shared_tree, u32)

static __always_inline bool scope_has_comm(struct task_struct *task)
{
	union {
		char text[COMM_SIZE];
		u64 words[2];
	} comm = {};
	const volatile u64 *wanted = (const volatile u64 *)load_config.scope.comm;

	if (load_config.typed_tasks && !text_starts_as(*(u64 *)task->comm, wanted[0]))
		return false;
	task_comm(task, comm.text);
	return comm.words[0] == wanted[0] && comm.words[1] == wanted[1];
}

static __always_inline bool scope_has_descendant(struct task_struct *task)
{
	u32 wanted = load_config.scope.by_tree * DESCENDS_FROM_TREE |
		     load_config.scope.by_command * DESCENDS_FROM_COMMAND;

	return (descendant_bits(shared_tree_find(task), task) & wanted) == wanted;
}

static __always_inline bool prefilter_passes(const volatile struct id_prefilter *prefilter, u32 id)
{
	return id >= prefilter->lowest && id <= ~prefilter->below_top &&
	       !(prefilter->absent >> id % 64 & 1);
}

static __always_inline bool scope_lists(void *map, const volatile struct id_prefilter *prefilter,
					u32 id)
{
	/* A list of one never changes: the trace ends with that process. */
	if (prefilter->lowest == ~prefilter->below_top)
		return id == prefilter->lowest;
	return prefilter_passes(prefilter, id) && bpf_map_lookup_elem(map, &id);
}

/* Such a task was never in the scope, so it has no state that is worth looking for. */
static __always_inline bool scope_never_had(struct task_struct *task)
{
	return load_config.scope.by_pid && !load_config.pidns &&
	       !prefilter_passes(&prefilters.pids, task_pid(task));
}

/* By plain loads, which cost a tenth of what a helper's do. False if it cannot tell. */
static __always_inline bool is_outside_v2_cgroup(struct task_struct *task, u64 id)
{
	struct cgroup *cgroup = task->cgroups->dfl_cgrp;

#pragma unroll
	for (int level = 0; level < TYPED_CGROUP_LEVELS; level++) {
		struct cgroup_subsys_state *parent = cgroup->self.parent;

		if (cgroup->kn->id == id)
			return false;
		if (!parent)
			return true;
		cgroup = parent->cgroup;
	}
	return false;
}

static __always_inline bool scope_has_cgroups(struct task_struct *task)
{
#pragma unroll
	for (u32 i = 0; i < SCOPE_CGROUPS_MAX; i++) {
		if (i >= load_config.scope.nr_cgroups)
			break;
		if (load_config.typed_tasks &&
		    load_config.scope.cgroups[i].hierarchy.controller == HIERARCHY_V2 &&
		    is_outside_v2_cgroup(task, load_config.scope.cgroups[i].id))
			return false;
		if (!cgroup_is_within(
			    (u64)task_cgroup(task, &load_config.scope.cgroups[i].hierarchy),
			    load_config.scope.cgroups[i].id))
			return false;
	}
	return true;
}

/* For work of which only a cgroup is known: true if the scope asks about nothing else. */
static __always_inline bool scope_has_cgroup(struct cgroup *cgroup)
{
	const volatile struct scope_config *scope = &load_config.scope;

	if (!window.open || scope->by_pid || scope->by_tid || scope->by_tree || scope->by_command ||
	    scope->by_uid || scope->by_comm)
		return false;
#pragma unroll
	for (u32 i = 0; i < SCOPE_CGROUPS_MAX; i++)
		if (i < scope->nr_cgroups &&
		    (scope->cgroups[i].hierarchy.id !=
			     (u32)BPF_CORE_READ(cgroup, root, hierarchy_id) ||
		     !cgroup_is_within((u64)cgroup, scope->cgroups[i].id)))
			return false;
	return true;
}

/* For state that must be ready when the window opens. */
static __always_inline bool scope_covers_task(struct task_struct *task)
{
	const volatile struct scope_config *scope = &load_config.scope;

	if (scope->by_pid && !scope_lists(&shared_pids, &prefilters.pids, task_pid(task)))
		return false;
	if (scope->by_tid && !scope_lists(&shared_tids, &prefilters.tids, task_tid(task)))
		return false;
	if ((scope->by_tree || scope->by_command) && !scope_has_descendant(task))
		return false;
	if (scope->by_uid && task_uid(task) != scope->uid)
		return false;
	if (scope->by_comm && !scope_has_comm(task))
		return false;
	if (scope->skipped_pid && task_pid(task) == scope->skipped_pid)
		return false;
	return scope_has_cgroups(task);
}

/* Also false until every probe is attached, and from the moment that the trace stops. */
static __always_inline bool scope_has_task(struct task_struct *task)
{
	return window.open && scope_covers_task(task);
}
