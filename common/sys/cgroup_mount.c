// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Which cgroup hierarchies are mounted, and where. */
#include "common/sys/cgroup.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"

static bool list_has(const char *list, const char *item, size_t length)
{
	for (;;) {
		size_t span = strcspn(list, ",");

		if (span == length && !strncmp(list, item, length))
			return true;
		if (!list[span])
			return false;
		list += span + 1;
	}
}

/* mountinfo writes a space as \040. */
static char *unescape_path(const char *text)
{
	char *path = str_dup(text), *out = path;

	while (*text) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*out++ = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 |
					(text[3] - '0'));
			text += 4;
		} else {
			*out++ = *text++;
		}
	}
	*out = 0;
	return path;
}

/* Only /proc/self/cgroup, with its lines of ID:CONTROLLERS:PATH, has a hierarchy's number. */
static bool identify_v1(struct cgroup_mount *mount, const char *options)
{
	char *text = read_text("/proc/self/cgroup"), *rest = text, *line;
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

static void add_mount(cgroup_mount_vec *mounts, char *line)
{
	char *tail = strstr(line, " - "), *fields[5];
	struct cgroup_mount mount = {};
	struct stat status;
	const char *type;

	if (!tail)
		return;
	tail += strlen(" - ");
	type = strsep(&tail, " ");
	strsep(&tail, " ");
	if (!streq(type, "cgroup2") &&
	    !(streq(type, "cgroup") && tail && identify_v1(&mount, tail)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!(fields[i] = strsep(&line, " ")))
			return;
	mount.path = unescape_path(fields[4]);
	if (stat(mount.path, &status)) {
		free(mount.path);
		return;
	}
	mount.root = unescape_path(fields[3]);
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
	char *text = read_text("/proc/self/mountinfo"), *rest = text, *line;

	while ((line = strsep(&rest, "\n")))
		add_mount(mounts, line);
	free(text);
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
