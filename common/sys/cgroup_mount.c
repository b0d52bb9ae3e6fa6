// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which cgroup hierarchies are mounted, and where. */
#include "common/sys/cgroup.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/mounts.h"

/* Only /proc/self/cgroup, with its lines of ID:CONTROLLERS:PATH, has a hierarchy's number. */
static bool identify_v1(struct cgroup_mount *mount, const char *options)
{
	char *text = file_read_text("/proc/self/cgroup"), *rest = text, *line;
	u64 id;

	while (!mount->hierarchy_id && (line = strsep(&rest, "\n"))) {
		const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (controllers && *controllers && parse_u64(number, &id) &&
		    list_has(options, controllers, strcspn(controllers, ","))) {
			mount->hierarchy_id = id;
			snprintf(mount->controllers, sizeof(mount->controllers), "%s", controllers);
		}
	}
	free(text);
	return mount->hierarchy_id;
}

static void add_mount(cgroup_mount_vec *mounts, const struct mount *found)
{
	struct cgroup_mount mount = {};
	struct stat status;

	if (!streq(found->type, "cgroup2") &&
	    !(streq(found->type, "cgroup") && identify_v1(&mount, found->options)))
		return;
	if (stat(found->path, &status))
		return;
	mount.path = str_dup(found->path);
	mount.root = str_dup(found->root);
	mount.device = status.st_dev;
	vec_push(mounts, mount);
}

static int rank(const struct cgroup_mount *mount)
{
	return !mount->hierarchy_id ? 0 : streq(mount->controllers, "name=systemd") ? 1 : 2;
}

static int compare_mounts(const void *left, const void *right)
{
	const struct cgroup_mount *a = left, *b = right;

	return rank(a) != rank(b) ? rank(a) - rank(b) : strcmp(a->path, b->path);
}

void cgroup_mounts_read(cgroup_mount_vec *mounts)
{
	struct mounts all = {};

	mounts_read(&all);
	vec_for_each(mount, &all.list)
		add_mount(mounts, mount);
	mounts_free(&all);
	vec_sort(mounts, compare_mounts);
}

void cgroup_mounts_free(cgroup_mount_vec *mounts)
{
	vec_for_each(mount, mounts) {
		free(mount->path);
		free(mount->root);
	}
	vec_free(mounts);
}

int cgroup_check_mounted(const cgroup_mount_vec *mounts)
{
	if (mounts->len)
		return 0;
	return with_fix(fail(ENOENT, "no cgroup filesystem is mounted"),
			"mount one: mount -t cgroup2 none /sys/fs/cgroup");
}

const struct cgroup_mount *cgroup_mount_for(const cgroup_mount_vec *mounts, const char *controller)
{
	vec_for_each(mount, mounts)
		if (list_has(mount->controllers, controller, strlen(controller)))
			return mount;
	return mounts->len && !mounts->at[0].hierarchy_id ? &mounts->at[0] : NULL;
}
