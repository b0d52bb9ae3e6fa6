/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The container and systemd unit of a process, even one that has exited. */
#pragma once

#include "bpf/lib/shared/origins.h"
#include "common/out/schema.h"
#include "common/sys/cgroup.h"
#include "common/trace/probe.h"

struct origins {
	struct probe probe;
	struct cgroup_names hierarchies[ORIGIN_HIERARCHIES_MAX];
	u32 nr_hierarchies;
	const volatile u64 *moves;
	u64 moves_seen, forgot_at;
	struct dict by_pid, by_path;
};

/* `preferred` is a hierarchy to try first, or NULL. */
int origins_configure(struct origins *origins, const cgroup_mount_vec *mounts,
		      const struct cgroup_mount *preferred, const struct kernel *kernel);
int origins_start(struct origins *origins, struct shared_maps *shared);
/* Call this often: pids are used again. It ends the life of earlier results. */
void origins_age(struct origins *origins);
/* NULL if there is neither a container nor a unit. */
const struct origin *origin_of_pid(struct origins *origins, u32 pid);
const struct origin *origin_of_path(struct origins *origins, const char *cgroup);
void origins_free(struct origins *origins);
