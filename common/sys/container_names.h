/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The names of containers and pods, by their cgroups. No daemon is asked. */
#pragma once

#include "common/base/buf.h"
#include "common/sys/cgroup.h"
#include "common/sys/container_formats.h"

/* A zeroed one is ready. */
struct container_namer {
	const char *root;  /* for tests: the only one to look under */
	struct dict known; /* by a container's id, or a pod's uid */
	struct dict lists; /* by user */
};

/* Zeroes `names` if none is known. A name outlasts its container, once it has been asked for. */
void container_namer_find(struct container_namer *namer, const struct cgroup_owner *owner,
			  struct container_names *names);
void container_namer_free(struct container_namer *namer);

/* Appends NAMESPACE/POD/NAME, as --container takes it, without the parts that are empty. */
void container_write_name(struct buf *out, const char *pod_namespace, const char *pod,
			  const char *name);
