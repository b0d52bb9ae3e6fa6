// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which cgroup hierarchies are mounted, and where. */
#include "common/sys/cgroup.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Takes each "/.." from the front of a name, and counts them. */
static int take_steps_up(const char **name)
{
	int steps = 0;

	for (; after_prefix(*name, "/../") || streq(*name, "/.."); *name += strlen("/.."))
		steps++;
	return steps;
}

struct home_search {
	struct cgroup_mount *mount;
	int depth;
};

static bool visit_home(void *context, const char *path, u64 id, int depth)
{
	struct home_search *search = context;
	char *pids, *rest;
	u64 pid;

	if (search->mount->home || depth < search->depth)
		return !search->mount->home;
	rest = pids = file_read_text("%s/cgroup.procs", path);
	for (const char *line; !search->mount->home && (line = strsep(&rest, "\n"));)
		if (parse_u64(line, &pid) && pid == (u64)getpid())
			search->mount->home = str_dup(path + strlen(search->mount->path));
	free(pids);
	return false;
}

/* The kernel tells only how deep our namespace's root is. A container's processes are in it. */
static void find_home(struct cgroup_mount *mount)
{
	const char *rest = mount->root;
	struct home_search search = { mount, take_steps_up(&rest) };

	if (search.depth && !*rest)
		cgroup_walk(mount->path, visit_home, &search);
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
	find_home(&mount);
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
		free(mount->home);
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

char *cgroup_rooted_name(const struct cgroup_mount *mount, const char *name)
{
	size_t kept = mount->home ? strlen(mount->home) : 0;

	if (!mount->home)
		return str_dup(name);
	for (int steps = take_steps_up(&name); steps && kept; steps--)
		kept = (const char *)memrchr(mount->home, '/', kept) - mount->home;
	return str_format("%s%.*s%s", mount->root, (int)kept, mount->home,
			  streq(name, "/") ? "" : name);
}

char *cgroup_directory(const struct cgroup_mount *mount, const char *name)
{
	char *rooted = cgroup_rooted_name(mount, name);
	const char *below = streq(mount->root, "/") ? rooted : after_prefix(rooted, mount->root);
	char *directory = below ? str_format("%s%s", mount->path, below) : NULL;

	free(rooted);
	return directory;
}

char *cgroup_of_thread(const struct cgroup_mount *mount, u32 tid)
{
	char *text = file_read_text("/proc/%u/cgroup", tid), *rest = text, *line, *name = NULL;

	while (!name && (line = strsep(&rest, "\n")))
		if (strtoul(line, NULL, 10) == mount->hierarchy_id && strchr(line, '/'))
			name = str_dup(strchr(line, '/'));
	free(text);
	return name;
}
