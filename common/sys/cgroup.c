// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Finding a cgroup by its path or its unit, and whose one is. */
#include "common/sys/cgroup.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/parse.h"
#include "common/sys/file.h"

#define NAMES_BETWEEN_TRIMS 4096
#define DEPTH_MAX 64

static void walk(const char *path, int depth, cgroup_visit_fn *visit, void *context)
{
	struct stat status;
	DIR *directory;

	if (stat(path, &status) || !visit(context, path, status.st_ino, depth) ||
	    depth == DEPTH_MAX)
		return;
	directory = opendir(path);
	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		char *child;

		if (entry->d_type != DT_DIR || streq(entry->d_name, ".") ||
		    streq(entry->d_name, ".."))
			continue;
		child = str_format("%s/%s", path, entry->d_name);
		walk(child, depth + 1, visit, context);
		free(child);
	}
	closedir(directory);
}

void cgroup_walk(const char *path, cgroup_visit_fn *visit, void *context)
{
	walk(path, 0, visit, context);
}

static bool locate(const cgroup_mount_vec *mounts, const char *path, struct cgroup *cgroup)
{
	struct stat status;

	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		return false;
	vec_for_each(mount, mounts) {
		if (mount->device == status.st_dev) {
			*cgroup = (struct cgroup){ mount, str_dup(path), status.st_ino };
			return true;
		}
	}
	return false;
}

int cgroup_by_path(const cgroup_mount_vec *mounts, const char *path, struct cgroup *cgroup)
{
	if (locate(mounts, path, cgroup))
		return 0;
	vec_for_each(mount, mounts) {
		char *full = str_format("%s/%s", mount->path, path + (*path == '/'));
		bool found = *path && locate(mounts, full, cgroup);

		free(full);
		if (found)
			return 0;
	}
	if (!mounts->len)
		return cgroup_check_mounted(mounts);
	return with_fix(fail(ENOENT, "there is no cgroup '%s'", path),
			"give a directory under %s, or a path from /proc/PID/cgroup",
			mounts->at[0].path);
}

struct unit_search {
	const char *unit;
	char *found, *rival;
	int depth;
};

static bool is_unit(const char *name, const char *unit)
{
	const char *rest = after_prefix(name, unit);

	return rest && (streq(rest, ".service") || (!*rest && strchr(unit, '.')));
}

/* The outermost wins, as a container may run a unit of the same name as the host's. */
static bool visit_unit(void *context, const char *path, u64 id, int depth)
{
	struct unit_search *search = context;

	if (!depth || !is_unit(base_name(path), search->unit))
		return true;
	if (!search->found || depth < search->depth) {
		free(search->found);
		free(search->rival);
		search->found = str_dup(path);
		search->rival = NULL;
		search->depth = depth;
	} else if (!search->rival && depth == search->depth) {
		search->rival = str_dup(path);
	}
	return false;
}

int cgroup_by_unit(const cgroup_mount_vec *mounts, const char *unit, struct cgroup *cgroup)
{
	struct unit_search search = { unit };
	int err = 0;

	vec_for_each(mount, mounts)
		if (!search.found)
			walk(mount->path, 0, visit_unit, &search);
	if (search.rival)
		err = with_fix(fail(ENOTUNIQ, "unit '%s' is ambiguous: both %s and %s match", unit,
				    search.found, search.rival),
			       "give more of it, or choose one with --cgroup");
	else if (!search.found || !locate(mounts, search.found, cgroup))
		err = with_fix(fail(ENOENT, "no running unit matches '%s'", unit),
			       "see systemctl list-units --state=running");
	free(search.found);
	free(search.rival);
	return err;
}

/* Runtimes name the cgroup ID or RUNTIME-ID, with .scope under systemd; conmon is their monitor. */
static const char *container_id(const char *name)
{
	size_t length = strlen(name) - (has_suffix(name, ".scope") ? strlen(".scope") : 0);
	const char *digits;

	if (length < CONTAINER_ID_LENGTH || strstr(name, "conmon"))
		return NULL;
	digits = name + length - CONTAINER_ID_LENGTH;
	if (digits != name && digits[-1] != '-' && digits[-1] != ':')
		return NULL;
	return strspn(digits, "0123456789abcdef") == CONTAINER_ID_LENGTH ? digits : NULL;
}

/*
 * The kubelet names a pod's cgroup podUID, or under systemd PARENTS-podUID.slice with underscores
 * for the uid's dashes. A static pod's uid has 32 digits. Returns what follows the uid, or NULL.
 */
static const char *take_pod_uid(const char *name, char *uid)
{
	const char *inner = strstr(name, "-pod");
	const char *digits = inner ? inner + strlen("-pod") : after_prefix(name, "pod");
	size_t length = digits ? strspn(digits, "0123456789abcdef-_") : 0;

	if (length != POD_UID_LENGTH && length != 32)
		return NULL;
	memcpy(uid, digits, length);
	for (char *dash = uid; (dash = strchr(dash, '_'));)
		*dash = '-';
	return digits + length;
}

static u32 slice_user(const char *name)
{
	const char *rest = after_prefix(name, "user-");
	u64 user;

	return rest && scan_u64(&rest, &user) && streq(rest, ".slice") ? user : 0;
}

void cgroup_find_owner(const char *path, struct cgroup_owner *owner)
{
	char *names = str_dup(path), *rest = names;

	*owner = (struct cgroup_owner){};
	for (const char *name; !*owner->container && (name = strsep(&rest, "/"));) {
		const char *id = container_id(name), *after_uid = NULL;

		owner->user = owner->user ?: slice_user(name);
		/* Users can make cgroups of any name in their own slices. */
		if (!owner->user && !*owner->pod_uid)
			after_uid = take_pod_uid(name, owner->pod_uid);
		if (after_uid && (!*after_uid || streq(after_uid, ".slice")))
			owner->pod_path_length = name - names + strlen(name);
		if (id)
			memcpy(owner->container, id, CONTAINER_ID_LENGTH);
		else if (has_suffix(name, ".service") || has_suffix(name, ".scope"))
			snprintf(owner->unit, sizeof(owner->unit), "%s", name);
	}
	free(names);
}

static bool visit_tasks(void *context, const char *path, u64 id, int depth)
{
	bool *found = context;
	char *pids = *found ? NULL : file_read_text("%s/cgroup.procs", path);

	*found |= pids && *pids;
	free(pids);
	return !*found;
}

bool cgroup_has_tasks(const struct cgroup *cgroup)
{
	bool found = false;

	walk(cgroup->path, 0, visit_tasks, &found);
	return found;
}

/* Takes a path to free. */
static const char *remember(struct cgroup_names *names, u64 id, char *path)
{
	char *kept = dict_get(&names->paths, &id, sizeof(id));
	size_t size = strlen(path) + 1;

	if (!kept)
		kept = memcpy(dict_put(&names->paths, &id, sizeof(id), size), path, size);
	free(path);
	return kept;
}

static bool visit_named(void *context, const char *path, u64 id, int depth)
{
	struct cgroup_names *names = context;
	const char *root = depth && streq(names->mount->root, "/") ? "" : names->mount->root;

	remember(names, id, str_format("%s%s", root, path + strlen(names->mount->path)));
	names->newest = MAX(names->newest, id);
	return true;
}

void cgroup_names_init(struct cgroup_names *names, const struct cgroup_mount *mount)
{
	names->mount = mount;
	walk(mount->path, 0, visit_named, names);
}

const char *cgroup_name(struct cgroup_names *names, u64 id)
{
	const char *retired = dict_get(&names->retired, &id, sizeof(id));

	/* Ids only grow, so an older one that we lack is gone. */
	if (id > names->newest)
		walk(names->mount->path, 0, visit_named, names);
	names->newest = MAX(names->newest, id);
	return remember(names, id, retired ? str_dup(retired) : str_format("[cgroup %llu]", id));
}

void cgroup_names_trim(struct cgroup_names *names)
{
	if (dict_len(&names->paths) < names->nr_kept + NAMES_BETWEEN_TRIMS)
		return;
	dict_free(&names->retired);
	names->retired = names->paths;
	names->paths = (struct dict){};
	walk(names->mount->path, 0, visit_named, names);
	names->nr_kept = dict_len(&names->paths);
}

void cgroup_names_free(struct cgroup_names *names)
{
	dict_free(&names->paths);
	dict_free(&names->retired);
}
