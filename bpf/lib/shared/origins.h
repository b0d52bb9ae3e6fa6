/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/runtime.h"

/* The scope's, v2, and systemd's of v1. */
#define ORIGIN_HIERARCHIES_MAX 3
#define ORIGIN_PATH_SIZE 512

struct origins_config {
	struct cgroup_hierarchy hierarchies[ORIGIN_HIERARCHIES_MAX];
	u32 nr_hierarchies;
};

struct membership {
	u64 cgroups[ORIGIN_HIERARCHIES_MAX];
};

struct cgroup_key {
	u64 hierarchy, id;
};

struct cgroup_path {
	char text[ORIGIN_PATH_SIZE];
};
