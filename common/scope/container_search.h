/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* From --container and --pod to a cgroup. */
#pragma once

#include "common/sys/container_names.h"

/* By [NAMESPACE/]NAME. The pod's cgroup also holds the containers that it starts later. */
int cgroup_by_pod(const cgroup_mount_vec *mounts, struct container_namer *namer, const char *pod,
		  struct cgroup *cgroup);
/* By [[NAMESPACE/]POD/]NAME or the start of an id; only in `pod`, unless that is NULL. */
int cgroup_by_container(const cgroup_mount_vec *mounts, struct container_namer *namer,
			const char *container, const struct cgroup *pod, struct cgroup *cgroup);
