/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The container, pod and systemd unit of a process, even one that has exited. */
#pragma once

#include "bpf/abi/container_cache.h"
#include "common/loader/object.h"
#include "common/record/schema.h"
#include "common/sys/container_names.h"

struct container_cache {
	struct object object;
	struct cgroup_names hierarchies[CONTAINER_HIERARCHIES_MAX];
	u32 nr_hierarchies;
	const volatile u64 *moves;
	u64 moves_seen, forgot_at;
	struct dict by_pid, by_path;
	struct dict texts; /* of the labels */
	struct container_namer namer;
};

/* `preferred` is a hierarchy to try first, or NULL. The mounts must outlast the cache. */
int container_cache_configure(struct container_cache *containers, const cgroup_mount_vec *mounts,
			      const struct cgroup_mount *preferred, const struct kernel *kernel);
int container_cache_start(struct container_cache *containers, struct shared_maps *shared);
/* Call this often: pids are used again. It ends the life of earlier results. */
void container_cache_age(struct container_cache *containers);
/*
 * NULL if there is no container, pod or unit. The labels are the cache's, until it ages. A path can
 * be asked about without configuring or starting it.
 */
const struct container_labels *container_labels_of_pid(struct container_cache *containers, u32 pid);
const struct container_labels *container_labels_of_path(struct container_cache *containers,
							const char *cgroup);
void container_cache_free(struct container_cache *containers);
