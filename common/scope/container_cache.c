// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A process may be gone from /proc by the time its record is read, and its cgroup too. So a BPF
 * object keeps the cgroup ids of tasks that start, move or exit, and the paths of new cgroups;
 * /proc serves for the rest. Answers are cached for a second, or until BPF counts a move.
 */
#include "common/scope/container_cache.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/scope/scope.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define MEMORY_NS NS_PER_SEC

BPF_IMAGE(container_cache);

static void add_hierarchy(struct container_cache *containers, const struct cgroup_mount *mount)
{
	for (u32 i = 0; i < containers->nr_hierarchies; i++)
		if (containers->hierarchies[i].mount->hierarchy_id == mount->hierarchy_id)
			return;
	if (containers->nr_hierarchies < CONTAINER_HIERARCHIES_MAX)
		containers->hierarchies[containers->nr_hierarchies++].mount = mount;
}

int container_cache_configure(struct container_cache *containers, const cgroup_mount_vec *mounts,
			      const struct cgroup_mount *preferred, const struct kernel *kernel)
{
	struct container_cache_config config = {};
	int err = cgroup_check_mounted(mounts)
			  ?: object_open(&containers->object, &container_cache_image);

	if (err)
		return err;
	if (preferred)
		add_hierarchy(containers, preferred);
	vec_for_each(mount, mounts)
		if (mount == mounts->at || streq(mount->controllers, "name=systemd"))
			add_hierarchy(containers, mount);
	config.nr_hierarchies = containers->nr_hierarchies;
	for (u32 i = 0; i < config.nr_hierarchies; i++)
		config.hierarchies[i] =
			scope_hierarchy_for_bpf(containers->hierarchies[i].mount, kernel);
	return object_configure(&containers->object, &config)
		       ?: object_adapt(&containers->object, kernel);
}

int container_cache_start(struct container_cache *containers, struct shared_maps *shared)
{
	int err = object_load(&containers->object, shared) ?: object_attach(&containers->object);
	void *moves;

	if (err)
		return err;
	moves = mmap(NULL, sizeof(u64), PROT_READ, MAP_SHARED,
		     object_map_fd(&containers->object, DATA_moves), 0);
	if (moves == MAP_FAILED)
		return fail_errno("cannot follow processes from cgroup to cgroup");
	containers->moves = moves;
	/* BPF has those that are made from now on. */
	for (u32 i = 0; i < containers->nr_hierarchies; i++)
		cgroup_names_init(&containers->hierarchies[i], containers->hierarchies[i].mount);
	return 0;
}

void container_cache_age(struct container_cache *containers)
{
	u64 now = monotonic_ns();

	if (now - containers->forgot_at < MEMORY_NS)
		return;
	containers->forgot_at = now;
	for (u32 i = 0; i < containers->nr_hierarchies; i++)
		cgroup_names_trim(&containers->hierarchies[i]);
	dict_free(&containers->by_pid);
	dict_free(&containers->by_path);
	dict_free(&containers->texts);
}

static const char *keep(struct container_cache *containers, const char *text)
{
	return *text ? dict_intern(&containers->texts, text) : NULL;
}

static struct container_labels make_labels(struct container_cache *containers, const char *cgroup)
{
	struct container_labels labels;
	struct container_names names;
	struct cgroup_owner owner;
	struct buf name = {};

	cgroup_find_owner(cgroup, &owner);
	container_namer_find(&containers->namer, &owner, &names);
	container_write_name(&name, names.pod_namespace, names.pod, names.name);
	if (!name.len)
		buf_printf(&name, "%.*s", CONTAINER_SHORT_ID, owner.container);
	labels = (struct container_labels){
		.container = keep(containers, owner.container),
		.unit = keep(containers, owner.unit),
		.name = keep(containers, name.len ? buf_str(&name) : owner.unit),
		.container_name = keep(containers, names.name),
		.pod_name = keep(containers, names.pod),
		.pod_namespace = keep(containers, names.pod_namespace),
	};
	buf_free(&name);
	return labels;
}

const struct container_labels *container_labels_of_path(struct container_cache *containers,
							const char *cgroup)
{
	struct container_labels *labels = dict_get(&containers->by_path, cgroup, strlen(cgroup));

	if (!labels) {
		labels = dict_put(&containers->by_path, cgroup, strlen(cgroup), sizeof(*labels));
		*labels = make_labels(containers, cgroup);
	}
	return labels->name ? labels : NULL;
}

/* Hierarchies can disagree, as a runtime may leave one of them alone. */
static const struct container_labels *better(const struct container_labels *first,
					     const struct container_labels *second)
{
	return !first || (second && second->container && !first->container) ? second : first;
}

static const struct container_labels *ask_proc(struct container_cache *containers, u32 pid)
{
	char *text = file_read_text("/proc/%u/cgroup", proc_live_thread(pid)), *rest = text, *line;
	const struct container_labels *labels = NULL;

	while ((line = strsep(&rest, "\n"))) {
		u32 hierarchy = strtoul(line, NULL, 10);
		const char *path = strchr(line, '/');

		for (u32 i = 0; path && i < containers->nr_hierarchies; i++) {
			const struct cgroup_mount *mount = containers->hierarchies[i].mount;
			char *name = mount->hierarchy_id == hierarchy
					     ? cgroup_rooted_name(mount, path)
					     : NULL;

			if (name)
				labels = better(labels, container_labels_of_path(containers, name));
			free(name);
		}
	}
	free(text);
	return labels;
}

static const struct container_labels *container_labels_of_id(struct container_cache *containers,
							     struct cgroup_names *names, u64 id)
{
	struct cgroup_key key = { names->mount->hierarchy_id, id };
	struct cgroup_path path;

	if (!bpf_map_lookup_elem(object_map_fd(&containers->object, MAP_new_cgroups), &key, &path))
		return container_labels_of_path(containers, path.text);
	return container_labels_of_path(containers, cgroup_name(names, id));
}

static const struct container_labels *look_up(struct container_cache *containers, u32 pid)
{
	int members = object_map_fd(&containers->object, MAP_members);
	const struct container_labels *labels = NULL;
	struct membership membership;

	if (bpf_map_lookup_elem(members, &pid, &membership)) {
		labels = ask_proc(containers, pid);
		/* It may have exited just now. */
		if (labels || bpf_map_lookup_elem(members, &pid, &membership))
			return labels;
	}
	for (u32 i = 0; i < containers->nr_hierarchies; i++)
		labels = better(labels,
				container_labels_of_id(containers, &containers->hierarchies[i],
						       membership.cgroups[i]));
	return labels;
}

const struct container_labels *container_labels_of_pid(struct container_cache *containers, u32 pid)
{
	const struct container_labels **known;

	if (!pid || !containers->moves)
		return NULL;
	if (*containers->moves != containers->moves_seen) {
		containers->moves_seen = *containers->moves;
		dict_free(&containers->by_pid);
	}
	known = dict_get(&containers->by_pid, &pid, sizeof(pid));
	if (!known) {
		known = dict_put(&containers->by_pid, &pid, sizeof(pid), sizeof(void *));
		*known = look_up(containers, pid);
	}
	return *known;
}

void container_cache_free(struct container_cache *containers)
{
	if (containers->moves)
		munmap((void *)containers->moves, sizeof(u64));
	object_close(&containers->object);
	for (u32 i = 0; i < containers->nr_hierarchies; i++)
		cgroup_names_free(&containers->hierarchies[i]);
	container_namer_free(&containers->namer);
	dict_free(&containers->by_pid);
	dict_free(&containers->by_path);
	dict_free(&containers->texts);
}
