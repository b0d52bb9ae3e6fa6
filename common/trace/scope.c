// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/scope.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "bpf/lib/shared/descendants.h"
#include "common/base/error.h"
#include "common/sys/proc.h"

#define SEED_PASSES_MAX 8

BPF_IMAGE(descendants);

static int check_task(u32 id, bool is_process)
{
	struct proc_status status;

	if (proc_check())
		return -ENOENT;
	if (!proc_status(id, &status))
		return with_fix(
			fail(ESRCH, "there is no %s %u", is_process ? "process" : "thread", id),
			"ids are those that ps shows here, in bpflight's own pid namespace");
	if (is_process && status.pid != id)
		return with_fix(fail(ESRCH, "%u is a thread of process %u", id, status.pid),
				"use --tid %u for the thread, or %u for its process", id,
				status.pid);
	return 0;
}

static int check_tasks(const u32_vec *ids, bool are_processes)
{
	int err = 0;

	for (size_t i = 0; !err && i < ids->len; i++)
		err = check_task(ids->at[i], are_processes);
	return err;
}

static const cgroup_mount_vec *mounts_of(struct scope *scope)
{
	if (!scope->mounts.len)
		cgroup_mounts_read(&scope->mounts);
	return &scope->mounts;
}

static int add_cgroup(struct scope *scope, const char *name,
		      int (*find)(const cgroup_mount_vec *, const char *, struct cgroup *))
{
	return name ? find(mounts_of(scope), name, &scope->cgroups[scope->config.nr_cgroups++]) : 0;
}

int scope_resolve(struct scope *scope)
{
	const struct scope_options *options = &scope->options;
	struct scope_config *config = &scope->config;
	int err;

	*config = (struct scope_config){
		.by_pid = options->pids.len,
		.by_tid = options->tids.len,
		.by_tree = options->tree,
		.by_command = options->command,
		.by_uid = options->user,
		.by_comm = options->comm,
	};
	/* The kernel cuts a name in the same way. */
	if (options->comm)
		snprintf(config->comm, sizeof(config->comm), "%s", options->comm);
	if (options->user && !user_id(options->user, &config->uid))
		return with_fix(fail(ENOENT, "there is no user '%s' in /etc/passwd", options->user),
				"give the number that id -u prints");
	err = check_tasks(&options->pids, true) ?: check_tasks(&options->tids, false);
	if (!err && options->tree)
		err = check_task(options->tree, true);
	err = err ?: add_cgroup(scope, options->cgroup, cgroup_by_path);
	err = err ?: add_cgroup(scope, options->unit, cgroup_by_unit);
	err = err ?: add_cgroup(scope, options->container, cgroup_by_container);
	config->narrowed = config->by_pid || config->by_tid || config->by_tree ||
			   config->by_command || config->by_uid || config->by_comm ||
			   config->nr_cgroups;
	return err;
}

const struct cgroup_mount *scope_controller(struct scope *scope, const char *controller)
{
	return cgroup_mount_for(mounts_of(scope), controller);
}

const struct cgroup_mount *scope_hierarchy(struct scope *scope, const char *controller)
{
	return scope->config.nr_cgroups ? scope->cgroups[0].mount
					: scope_controller(scope, controller);
}

struct cgroup_hierarchy hierarchy_for_bpf(const struct cgroup_mount *mount,
					  const struct kernel *kernel)
{
	const char *names = streq(mount->controllers, "blkio") ? "io" : mount->controllers;
	char member[sizeof(mount->controllers) + 16];
	s64 index;

	if (!mount->hierarchy_id)
		return (struct cgroup_hierarchy){ HIERARCHY_V2, 0 };
	snprintf(member, sizeof(member), "%.*s_cgrp_id", (int)strcspn(names, ","), names);
	index = kernel_enum_value(kernel, "cgroup_subsys_id", member);
	return (struct cgroup_hierarchy){ index < 0 ? HIERARCHY_NAMED : (s32)index,
					  mount->hierarchy_id };
}

int scope_configure(struct scope *scope, const struct kernel *kernel)
{
	struct descendants_config config = { .root_pid = scope->options.tree };
	struct probe *probe = &scope->descendants;
	int err;

	for (u32 i = 0; i < scope->config.nr_cgroups; i++) {
		scope->config.cgroups[i].hierarchy =
			hierarchy_for_bpf(scope->cgroups[i].mount, kernel);
		scope->config.cgroups[i].id = scope->cgroups[i].id;
	}
	if (scope->options.origin || scope->options.implies_origin) {
		err = origins_configure(&scope->origins, mounts_of(scope), scope->cgroups[0].mount,
					kernel);
		if (err)
			return err;
	}
	if (!scope->config.by_tree && !scope->config.by_command)
		return 0;
	err = probe_open(probe, &descendants_image);
	if (err)
		return err;
	probe->runtime.scope = scope->config;
	probe_enable(probe, "seed", scope->config.by_tree);
	probe_enable(probe, "adopt_caller", scope->config.by_command);
	return probe_configure(probe, &config) ?: probe_settle(probe, kernel);
}

void scope_apply(const struct scope *scope, struct probe *probe)
{
	probe->runtime.scope = scope->config;
	probe_resize(probe, "shared_pids", MAX(scope->options.pids.len, 1));
	probe_resize(probe, "shared_tids", MAX(scope->options.tids.len, 1));
}

static int fill_ids(int map_fd, const u32_vec *ids)
{
	u8 present = 1;

	vec_for_each(id, ids)
		if (bpf_map_update_elem(map_fd, id, &present, BPF_ANY))
			return fail_errno("cannot give the kernel the list of ids");
	return 0;
}

/* With forks already followed, a pass that marks nothing new proves that none was missed. */
static int seed_tree(struct probe *probe)
{
	long marked = 1;

	for (int pass = 0; marked > 0 && pass < SEED_PASSES_MAX; pass++)
		marked = probe_iterate(probe, "seed", NULL, NULL);
	return (int)MIN(marked, 0);
}

int scope_start(struct scope *scope, struct shared_maps *shared)
{
	struct probe *probe = &scope->descendants;
	int err;

	scope->pids_fd = shared_map_fd(shared, "shared_pids");
	err = fill_ids(scope->pids_fd, &scope->options.pids)
		      ?: fill_ids(shared_map_fd(shared, "shared_tids"), &scope->options.tids);
	if (!err && scope->origins.probe.object)
		err = origins_start(&scope->origins, shared);
	if (err || !probe->object)
		return err;
	err = probe_load(probe, shared) ?: probe_attach(probe);
	return err || !scope->config.by_tree ? err : seed_tree(probe);
}

int scope_adopt_self(void *context)
{
	struct scope *scope = context;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (scope->descendants.object &&
	    bpf_prog_test_run_opts(probe_program_fd(&scope->descendants, "adopt_caller"), &options))
		return fail_errno("cannot follow the command");
	return 0;
}

void scope_forget_pid(struct scope *scope, u32 pid)
{
	bpf_map_delete_elem(scope->pids_fd, &pid);
}

void scope_free(struct scope *scope)
{
	probe_close(&scope->descendants);
	origins_free(&scope->origins);
	for (size_t i = 0; i < SCOPE_CGROUPS_MAX; i++)
		free(scope->cgroups[i].path);
	cgroup_mounts_free(&scope->mounts);
	vec_free(&scope->options.pids);
	vec_free(&scope->options.tids);
}
