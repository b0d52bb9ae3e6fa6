// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/scope/container_title.h"

char *container_title(struct container_cache *containers, const char *cgroup)
{
	const struct container_labels *labels;
	struct cgroup_owner owner;
	const char *rest;

	container_cache_age(containers);
	labels = container_labels_of_path(containers, cgroup);
	if (!labels)
		return NULL;
	cgroup_find_owner(cgroup, &owner);
	if (labels->pod_name && owner.pod_path_length == strlen(cgroup))
		return str_format("pod %s", labels->name);
	if (!labels->container_name)
		return NULL;
	/* Under systemd, crun keeps the processes and the limits one level down. */
	rest = strchr(strstr(cgroup, owner.container), '/');
	return !rest || streq(rest, "/container") ? str_format("container %s", labels->name) : NULL;
}
