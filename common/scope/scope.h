/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The user's choice of tasks, from options to the maps and constants of bpf/lib/scope.h. */
#pragma once

#include "common/scope/container_cache.h"

struct scope_options {
	u32_vec pids, tids;
	u32 tree;
	const char *cgroup, *unit, *container, *pod, *comm, *user;
	char *const *command;
	bool labels, implies_labels;
};

/*
 * One for a run: resolve, configure, apply to each object, start, free. It owns the lists of ids in
 * its options, and borrows their strings. Mounts that it returns last until scope_free().
 */
struct scope {
	struct scope_options options;
	struct scope_config config;
	cgroup_mount_vec mounts;
	struct cgroup cgroups[SCOPE_CGROUPS_MAX];
	struct object descendants;
	struct container_cache containers;
	int pids_fd; /* borrowed from the run's shared maps */
};

/* Whether the options leave any task out. */
bool scope_is_asked_for(const struct scope *scope);
/* Finds the targets, or says which does not exist. It needs no privileges. */
int scope_resolve(struct scope *scope);
/* Finishes what needs the kernel's BTF. */
int scope_configure(struct scope *scope, const struct kernel *kernel);
/* For each tool's object, between its opening and its adapting. */
void scope_apply(const struct scope *scope, struct object *object);
/* Call this once the tools are loaded. */
int scope_start(struct scope *scope, struct shared_maps *shared);
/* In the launched command's process: puts it in the scope. The context is the scope. */
int scope_adopt_self(void *context);
/* Takes out a process that has exited, as its pid may be used again. */
void scope_forget_pid(struct scope *scope, u32 pid);
void scope_free(struct scope *scope);

/* The hierarchy that has this controller, or NULL. */
const struct cgroup_mount *scope_controller(struct scope *scope, const char *controller);
/* The hierarchy to show cgroups by: the scope's own, else the one with this controller. */
const struct cgroup_mount *scope_hierarchy(struct scope *scope, const char *controller);
struct cgroup_hierarchy scope_hierarchy_for_bpf(const struct cgroup_mount *mount,
						const struct kernel *kernel);

/*
 * These return advice to free, or NULL: on children that --pid leaves
 * out, and on an empty scope.
 */
char *scope_hint_children(const struct scope *scope);
char *scope_hint_empty(const struct scope *scope);
