/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finding cgroups on v1, v2 and hybrid hosts. */
#pragma once

#include <limits.h>

#include "common/base/dict.h"

#define CONTAINER_ID_LENGTH 64
#define CONTAINER_SHORT_ID 12 /* the digits that docker ps prints */
#define POD_UID_LENGTH 36

struct cgroup_mount {
	char *path;
	char *root; /* the cgroup that is mounted there */
	u64 device;
	u32 hierarchy_id;      /* 0 for v2 */
	char controllers[128]; /* of a v1 hierarchy: "cpu,cpuacct" or "name=systemd" */
	char *home; /* the root of our cgroup namespace, if that is below the mount's; else NULL */
};

/* v2 comes first, then systemd's v1 hierarchy, then the rest. */
typedef VEC(struct cgroup_mount) cgroup_mount_vec;

struct cgroup {
	const struct cgroup_mount *mount;
	char *path; /* in the filesystem */
	u64 id;
};

void cgroup_mounts_read(cgroup_mount_vec *mounts);
void cgroup_mounts_free(cgroup_mount_vec *mounts);
int cgroup_check_mounted(const cgroup_mount_vec *mounts);
/* The hierarchy that has this controller: a v1 one, else v2, else NULL. */
const struct cgroup_mount *cgroup_mount_for(const cgroup_mount_vec *mounts, const char *controller);
/*
 * In a cgroup namespace, /proc gives the shortest path from its root, such as /../sibling. This
 * gives the one by way of the mount's root, which is the name that the cgroup has everywhere else;
 * to free.
 */
char *cgroup_rooted_name(const struct cgroup_mount *mount, const char *name);
/* From either kind of name; to free. NULL if that cgroup is not under the mount. */
char *cgroup_directory(const struct cgroup_mount *mount, const char *name);
/* A thread's cgroup in that hierarchy, as /proc names it, to free; or NULL. */
char *cgroup_of_thread(const struct cgroup_mount *mount, u32 tid);

/* A directory under a mount, or a path as /proc/PID/cgroup shows it. */
int cgroup_by_path(const cgroup_mount_vec *mounts, const char *path, struct cgroup *cgroup);
int cgroup_by_unit(const cgroup_mount_vec *mounts, const char *unit, struct cgroup *cgroup);

/* Returns whether to go on into the cgroup's children. */
typedef bool cgroup_visit_fn(void *context, const char *path, u64 id, int depth);
void cgroup_walk(const char *path, cgroup_visit_fn *visit, void *context);

/* Any may be empty. */
struct cgroup_owner {
	char container[CONTAINER_ID_LENGTH + 1], unit[NAME_MAX + 1];
	char pod_uid[POD_UID_LENGTH + 1];
	size_t pod_path_length; /* of the part of the path that is the pod's own cgroup, or 0 */
	u32 user;		/* whose slice it is in, or 0 */
};

/* By names alone: the outermost container, and outside it a pod and the innermost service or scope.
 */
void cgroup_find_owner(const char *path, struct cgroup_owner *owner);

bool cgroup_has_tasks(const struct cgroup *cgroup);

/* The paths of one hierarchy's cgroups, by id. */
struct cgroup_names {
	const struct cgroup_mount *mount;
	struct dict paths, retired;
	size_t nr_kept; /* of paths, after the last trim */
	u64 newest;
};

/* Reads them all now, so that one that is removed during a trace keeps its name. */
void cgroup_names_init(struct cgroup_names *names, const struct cgroup_mount *mount);
/* The path as /proc/PID/cgroup shows it, or "[cgroup ID]". It lives until the next trim. */
const char *cgroup_name(struct cgroup_names *names, u64 id);
/*
 * Bounds the memory where cgroups keep coming and going, and costs nothing until thousands have. A
 * removed cgroup keeps its name for at least as long again, for the records still on their way.
 */
void cgroup_names_trim(struct cgroup_names *names);
void cgroup_names_free(struct cgroup_names *names);
