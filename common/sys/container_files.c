// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/sys/container_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/sys/file.h"

#define FILE_SIZE_MAX (8 << 20)
#define ENTRIES_MAX 65536
/* A store has one directory of containers for each driver that it was used with. */
#define STORE_MATCHES_MAX 8

struct reading {
	int root;
	size_t entries_left, matches_left;
	void (*take)(struct reading *reading, const char *path);
	struct dict *list;
	struct container_names *names;
	bool found;
};

/* To free; empty if it cannot be read. */
static char *read_text(int root, const char *path)
{
	int fd = file_open_regular(root, path, true);
	struct buf text = {};

	if (fd >= 0 && file_read_all(fd, &text, FILE_SIZE_MAX))
		text.len = 0;
	file_close_if_open(&fd);
	return buf_str(&text);
}

/* Takes each path under `base` that matches the pattern, in which any name may have a star. */
static void expand(struct reading *reading, const char *base, const char *pattern)
{
	int length = (int)strcspn(pattern, "/"), fd = -1;
	const char *rest = pattern + length + (pattern[length] == '/');
	char *name = str_format("%.*s", length, pattern), *path;
	DIR *directory = NULL;

	if (!*pattern) {
		reading->matches_left--;
		reading->take(reading, base);
	} else if (!strchr(name, '*')) {
		path = str_format("%s/%s", base, name);
		expand(reading, path, rest);
		free(path);
	} else {
		fd = file_open_in_root(reading->root, base, O_RDONLY | O_DIRECTORY);
		directory = fd < 0 ? NULL : fdopendir(fd);
	}
	for (struct dirent *entry; directory && reading->entries_left && reading->matches_left &&
				   (entry = readdir(directory));) {
		reading->entries_left--;
		if (fnmatch(name, entry->d_name, FNM_PERIOD))
			continue;
		path = str_format("%s/%s", base, entry->d_name);
		expand(reading, path, rest);
		free(path);
	}
	if (directory)
		closedir(directory);
	else
		file_close_if_open(&fd);
	free(name);
}

static void take_each(struct reading *reading, const char *base, const char *pattern,
		      size_t matches_max, void (*take)(struct reading *, const char *))
{
	reading->entries_left = ENTRIES_MAX;
	reading->matches_left = matches_max;
	reading->take = take;
	if (base && *base == '/')
		expand(reading, base, pattern);
}

static void take_log(struct reading *reading, const char *path)
{
	container_parse_log_name(reading->list, base_name(path));
}

static void take_pod(struct reading *reading, const char *path)
{
	container_parse_pod_directory(reading->list, base_name(path));
}

static void take_storage(struct reading *reading, const char *path)
{
	char *json = read_text(reading->root, path);

	container_parse_storage(reading->list, json);
	free(json);
}

/* A file with the container's name holds its id. Unlike the bundle, it follows a rename. */
static void take_nerdctl(struct reading *reading, const char *path)
{
	char *id = read_text(reading->root, path);

	container_list_add(reading->list, id, base_name(path));
	free(id);
}

static void take_docker(struct reading *reading, const char *path)
{
	char *json = read_text(reading->root, path);

	reading->found = reading->found || container_parse_docker(reading->names, json);
	free(json);
}

static void take_bundle(struct reading *reading, const char *path)
{
	char *json = read_text(reading->root, path);

	reading->found = reading->found || container_parse_bundle(reading->names, json);
	free(json);
}

/* Where a rootless runtime keeps its data, to free; or NULL. */
static char *user_directory(int root, u32 user, const char *name)
{
	char *text = read_text(root, "/etc/passwd"), *rest = text, *path = NULL;

	for (char *line; !path && (line = strsep(&rest, "\n"));) {
		char *fields[6];
		u64 uid;

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, ":");
		if (fields[5] && parse_u64(fields[2], &uid) && uid == user)
			path = str_format("%s/.local/share/%s", fields[5], name);
	}
	free(text);
	return path;
}

/* The same for root's, which its configuration may have moved. */
static char *system_directory(int root, const char *config, char *(*parse)(const char *),
			      const char *usual)
{
	char *text = read_text(root, config), *path = parse(text);

	free(text);
	return path ?: str_dup(usual);
}

static void read_store(struct reading *reading, const char *store)
{
	/* Those run with --rm are in volatile-containers.json. */
	take_each(reading, store, "*-containers/*containers.json", STORE_MATCHES_MAX, take_storage);
}

void container_files_read_lists(int root, u32 user, struct dict *list)
{
	struct reading reading = { root, .list = list };
	char *store =
		user ? user_directory(root, user, "containers/storage")
		     : system_directory(root, "/etc/containers/storage.conf",
					container_parse_graphroot, "/var/lib/containers/storage");

	if (!user) {
		take_each(&reading, "/var/log/containers", "*.log", ENTRIES_MAX, take_log);
		take_each(&reading, "/var/log/pods", "*", ENTRIES_MAX, take_pod);
		take_each(&reading, "/var/lib/nerdctl", "*/names/*/*", CONTAINER_LIST_MAX,
			  take_nerdctl);
		/* With podman's --transient-store. */
		read_store(&reading, "/run/containers/storage");
	}
	read_store(&reading, store);
	free(store);
}

bool container_files_read_one(int root, u32 user, const char *id, struct container_names *names)
{
	struct reading reading = { root, .names = names };
	char *docker = user ? user_directory(root, user, "docker")
			    : system_directory(root, "/etc/docker/daemon.json",
					       container_parse_data_root, "/var/lib/docker");
	char *config = str_format("containers/%s/config.v2.json", id);
	char *bundle = str_format("io.containerd.runtime.v2.task/k8s.io/%s/config.json", id);

	take_each(&reading, docker, config, 1, take_docker);
	if (!user) {
		take_each(&reading, "/run/containerd", bundle, 1, take_bundle);
		take_each(&reading, "/run/k3s/containerd", bundle, 1, take_bundle);
	}
	free(docker);
	free(config);
	free(bundle);
	return reading.found;
}
