/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/load_config.h"

/* The scope's, v2, and systemd's of v1. */
#define CONTAINER_HIERARCHIES_MAX 3
#define CONTAINER_PATH_SIZE 512

struct container_cache_config {
	struct cgroup_hierarchy hierarchies[CONTAINER_HIERARCHIES_MAX];
	u32 nr_hierarchies;
};

struct membership {
	u64 cgroups[CONTAINER_HIERARCHIES_MAX];
};

struct cgroup_key {
	u64 hierarchy, id;
};

struct cgroup_path {
	char text[CONTAINER_PATH_SIZE];
};
