// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Why a scope may hold less than the user thinks. */
#include "common/scope/scope.h"

#include "common/sys/proc.h"

char *scope_hint_children(const struct scope *scope)
{
	u32_vec pids = {};
	u32 parent, children = 0;

	/* Whoever lists several processes has chosen among them. */
	if (scope->options.pids.len != 1)
		return NULL;
	parent = scope->options.pids.at[0];
	proc_list(&pids);
	vec_for_each(pid, &pids)
		children += proc_parent(*pid) == parent;
	vec_free(&pids);
	if (!children)
		return NULL;
	return str_format("pid %u has %u %s, which --pid leaves out: try --tree %u", parent,
			  children, children == 1 ? "child" : "children", parent);
}

static bool anyone_has_comm(const char *comm)
{
	u32_vec pids = {};
	bool found = false;

	proc_list(&pids);
	for (size_t i = 0; !found && i < pids.len; i++)
		found = proc_has_comm(pids.at[i], comm);
	vec_free(&pids);
	return found;
}

char *scope_hint_empty(const struct scope *scope)
{
	const struct scope_config *config = &scope->config;
	u32 scopes = config->by_pid + config->by_tid + config->by_tree + config->by_command +
		     config->by_uid + config->by_comm + config->nr_cgroups;

	for (u32 i = 0; i < config->nr_cgroups; i++)
		if (!cgroup_has_tasks(&scope->cgroups[i]))
			return str_format("the cgroup %s holds no process", scope->cgroups[i].path);
	if (config->by_comm && !anyone_has_comm(config->comm))
		return str_format("no running process is named exactly '%s': see ps -eLo comm",
				  config->comm);
	if (scopes > 1)
		return str_dup("a task must be in every one of the scopes given");
	return NULL;
}
