// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/origins.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/file.h"
#include "common/trace/scope.h"

#define MEMORY_NS NS_PER_SEC

BPF_IMAGE(origins);

struct known_origin {
	struct origin origin;
	struct cgroup_owner owner;
	char short_id[13];
};

static void add_hierarchy(struct origins *origins, const struct cgroup_mount *mount)
{
	for (u32 i = 0; i < origins->nr_hierarchies; i++)
		if (origins->hierarchies[i].mount->hierarchy_id == mount->hierarchy_id)
			return;
	if (origins->nr_hierarchies < ORIGIN_HIERARCHIES_MAX)
		origins->hierarchies[origins->nr_hierarchies++].mount = mount;
}

int origins_configure(struct origins *origins, const cgroup_mount_vec *mounts,
		      const struct cgroup_mount *preferred, const struct kernel *kernel)
{
	struct origins_config config = {};
	int err = cgroup_check_mounted(mounts) ?: probe_open(&origins->probe, &origins_image);

	if (err)
		return err;
	if (preferred)
		add_hierarchy(origins, preferred);
	vec_for_each(mount, mounts)
		if (mount == mounts->at || streq(mount->controllers, "name=systemd"))
			add_hierarchy(origins, mount);
	config.nr_hierarchies = origins->nr_hierarchies;
	for (u32 i = 0; i < config.nr_hierarchies; i++)
		config.hierarchies[i] = hierarchy_for_bpf(origins->hierarchies[i].mount, kernel);
	return probe_configure(&origins->probe, &config) ?: probe_settle(&origins->probe, kernel);
}

int origins_start(struct origins *origins, struct shared_maps *shared)
{
	int err = probe_load(&origins->probe, shared) ?: probe_attach(&origins->probe);
	void *moves;

	if (err)
		return err;
	moves = mmap(NULL, sizeof(u64), PROT_READ, MAP_SHARED,
		     probe_map_fd(&origins->probe, ".data.moves"), 0);
	if (moves == MAP_FAILED)
		return fail_errno("cannot follow processes from cgroup to cgroup");
	origins->moves = moves;
	/* BPF has those that are made from now on. */
	for (u32 i = 0; i < origins->nr_hierarchies; i++)
		cgroup_names_init(&origins->hierarchies[i], origins->hierarchies[i].mount);
	return 0;
}

void origins_age(struct origins *origins)
{
	u64 now = monotonic_ns();

	if (now - origins->forgot_at < MEMORY_NS)
		return;
	origins->forgot_at = now;
	dict_free(&origins->by_pid);
	dict_free(&origins->by_path);
}

const struct origin *origin_of_path(struct origins *origins, const char *cgroup)
{
	struct known_origin *known = dict_get(&origins->by_path, cgroup, strlen(cgroup));

	if (!known) {
		known = dict_put(&origins->by_path, cgroup, strlen(cgroup), sizeof(*known));
		cgroup_find_owner(cgroup, &known->owner);
		memcpy(known->short_id, known->owner.container, sizeof(known->short_id) - 1);
		if (*known->owner.unit)
			known->origin.name = known->origin.unit = known->owner.unit;
		if (*known->owner.container) {
			known->origin.container = known->owner.container;
			known->origin.name = known->short_id;
		}
	}
	return known->origin.name ? &known->origin : NULL;
}

/* Hierarchies can disagree, as a runtime may leave one of them alone. */
static const struct origin *better(const struct origin *first, const struct origin *second)
{
	return !first || (second && second->container && !first->container) ? second : first;
}

static const struct origin *ask_proc(struct origins *origins, u32 pid)
{
	char *text = read_text("/proc/%u/cgroup", pid), *rest = text, *line;
	const struct origin *origin = NULL;

	while ((line = strsep(&rest, "\n"))) {
		u32 hierarchy = strtoul(line, NULL, 10);
		const char *path = strchr(line, '/');

		for (u32 i = 0; path && i < origins->nr_hierarchies; i++)
			if (origins->hierarchies[i].mount->hierarchy_id == hierarchy)
				origin = better(origin, origin_of_path(origins, path));
	}
	free(text);
	return origin;
}

static const struct origin *origin_of_id(struct origins *origins, struct cgroup_names *names,
					 u64 id)
{
	struct cgroup_key key = { names->mount->hierarchy_id, id };
	struct cgroup_path path;

	if (!bpf_map_lookup_elem(probe_map_fd(&origins->probe, "new_cgroups"), &key, &path))
		return origin_of_path(origins, path.text);
	return origin_of_path(origins, cgroup_name(names, id));
}

static const struct origin *look_up(struct origins *origins, u32 pid)
{
	int members = probe_map_fd(&origins->probe, "members");
	const struct origin *origin = NULL;
	struct membership membership;

	if (bpf_map_lookup_elem(members, &pid, &membership)) {
		origin = ask_proc(origins, pid);
		/* It may have exited just now. */
		if (origin || bpf_map_lookup_elem(members, &pid, &membership))
			return origin;
	}
	for (u32 i = 0; i < origins->nr_hierarchies; i++)
		origin = better(origin, origin_of_id(origins, &origins->hierarchies[i],
						     membership.cgroups[i]));
	return origin;
}

const struct origin *origin_of_pid(struct origins *origins, u32 pid)
{
	const struct origin **known;

	if (!pid || !origins->moves)
		return NULL;
	if (*origins->moves != origins->moves_seen) {
		origins->moves_seen = *origins->moves;
		dict_free(&origins->by_pid);
	}
	known = dict_get(&origins->by_pid, &pid, sizeof(pid));
	if (!known) {
		known = dict_put(&origins->by_pid, &pid, sizeof(pid), sizeof(void *));
		*known = look_up(origins, pid);
	}
	return *known;
}

void origins_free(struct origins *origins)
{
	if (origins->moves)
		munmap((void *)origins->moves, sizeof(u64));
	probe_close(&origins->probe);
	for (u32 i = 0; i < origins->nr_hierarchies; i++)
		cgroup_names_free(&origins->hierarchies[i]);
	dict_free(&origins->by_pid);
	dict_free(&origins->by_path);
}
