// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The scope is tested in BPF, by every tool's own programs. What is fixed (cgroup ids, uid, comm)
 * goes into each object's load config, and lists of ids into shared maps. Descendants change, so
 * one more object marks them for the whole run: a new task inherits its parent's marks, an iterator
 * marks the tree that already runs, and a launched command marks itself before its exec.
 */
#include "common/scope/scope.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "bpf/abi/descendants.h"
#include "common/base/error.h"
#include "common/scope/container_search.h"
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

/* With both options the container is one of that pod's, so one cgroup stands for both. */
static int add_container(struct scope *scope)
{
	const char *container = scope->options.container, *pod = scope->options.pod;
	struct container_namer *namer = &scope->containers.namer;
	struct cgroup *cgroup, of_pod = {};
	int err = 0;

	if (!container && !pod)
		return 0;
	cgroup = &scope->cgroups[scope->config.nr_cgroups++];
	if (pod)
		err = cgroup_by_pod(mounts_of(scope), namer, pod, container ? &of_pod : cgroup);
	if (container && !err)
		err = cgroup_by_container(mounts_of(scope), namer, container, pod ? &of_pod : NULL,
					  cgroup);
	free(of_pod.path);
	return err;
}

bool scope_is_asked_for(const struct scope *scope)
{
	const struct scope_options *options = &scope->options;

	return options->pids.len || options->tids.len || options->tree || options->command ||
	       options->user || options->comm || options->cgroup || options->unit ||
	       options->container || options->pod;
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
	/* The kernel truncates a name in the same way. */
	if (options->comm)
		snprintf(config->comm, sizeof(config->comm), "%s", options->comm);
	if (options->user && !proc_user_id(options->user, &config->uid))
		return with_fix(fail(ENOENT, "there is no user '%s' in /etc/passwd", options->user),
				"give the number that id -u prints");
	err = check_tasks(&options->pids, true) ?: check_tasks(&options->tids, false);
	if (!err && options->tree)
		err = check_task(options->tree, true);
	err = err ?: add_cgroup(scope, options->cgroup, cgroup_by_path);
	err = err ?: add_cgroup(scope, options->unit, cgroup_by_unit);
	err = err ?: add_container(scope);
	config->narrowed = scope_is_asked_for(scope);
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

struct cgroup_hierarchy scope_hierarchy_for_bpf(const struct cgroup_mount *mount,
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
	struct object *object = &scope->descendants;
	int err;

	for (u32 i = 0; i < scope->config.nr_cgroups; i++) {
		scope->config.cgroups[i].hierarchy =
			scope_hierarchy_for_bpf(scope->cgroups[i].mount, kernel);
		scope->config.cgroups[i].id = scope->cgroups[i].id;
	}
	if (scope->options.labels || scope->options.implies_labels) {
		err = container_cache_configure(&scope->containers, mounts_of(scope),
						scope->cgroups[0].mount, kernel);
		if (err)
			return err;
	}
	if (!scope->config.by_tree && !scope->config.by_command)
		return 0;
	err = object_open(object, &descendants_image);
	if (err)
		return err;
	object->load_config.scope = scope->config;
	object_enable(object, PROG_seed, scope->config.by_tree);
	object_enable(object, PROG_adopt_caller, scope->config.by_command);
	return object_configure(object, &config) ?: object_adapt(object, kernel);
}

void scope_apply(const struct scope *scope, struct object *object)
{
	object->load_config.scope = scope->config;
	object_resize_if_present(object, MAP_shared_pids, MAX(scope->options.pids.len, 1));
	object_resize_if_present(object, MAP_shared_tids, MAX(scope->options.tids.len, 1));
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
static int seed_tree(struct object *object)
{
	long marked = 1;

	for (int pass = 0; marked > 0 && pass < SEED_PASSES_MAX; pass++)
		marked = object_iterate(object, PROG_seed, NULL, NULL);
	return (int)MIN(marked, 0);
}

int scope_start(struct scope *scope, struct shared_maps *shared)
{
	struct object *object = &scope->descendants;
	int err;

	scope->pids_fd = shared_map_fd(shared, MAP_shared_pids);
	err = fill_ids(scope->pids_fd, &scope->options.pids)
		      ?: fill_ids(shared_map_fd(shared, MAP_shared_tids), &scope->options.tids);
	if (!err && scope->containers.object.handle)
		err = container_cache_start(&scope->containers, shared);
	if (err || !object->handle)
		return err;
	err = object_load(object, shared) ?: object_attach(object);
	return err || !scope->config.by_tree ? err : seed_tree(object);
}

int scope_adopt_self(void *context)
{
	struct scope *scope = context;
	LIBBPF_OPTS(bpf_test_run_opts, options);

	if (scope->descendants.handle &&
	    bpf_prog_test_run_opts(object_program_fd(&scope->descendants, PROG_adopt_caller),
				   &options))
		return fail_errno("cannot follow the command");
	return 0;
}

void scope_forget_pid(struct scope *scope, u32 pid)
{
	bpf_map_delete_elem(scope->pids_fd, &pid);
}

void scope_free(struct scope *scope)
{
	object_close(&scope->descendants);
	container_cache_free(&scope->containers);
	for (size_t i = 0; i < SCOPE_CGROUPS_MAX; i++)
		free(scope->cgroups[i].path);
	cgroup_mounts_free(&scope->mounts);
	vec_free(&scope->options.pids);
	vec_free(&scope->options.tids);
}
