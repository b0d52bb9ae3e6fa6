// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The cgroups say what runs, so a stopped container's name stands in nobody's way. */
#include "common/scope/container_search.h"

#include "common/base/error.h"

#define CANDIDATES_SHOWN 8

struct candidate {
	char *path; /* of its cgroup */
	char *name; /* in full; it may be empty */
	char id[CONTAINER_ID_LENGTH + 1];
	bool matches;
};

struct search {
	struct container_namer *namer;
	bool for_pods;
	VEC(struct candidate) candidates;
};

static void add_candidate(struct search *search, const char *path, size_t length,
			  const struct cgroup_owner *owner, const struct container_names *names)
{
	struct candidate candidate = { str_format("%.*s", (int)length, path) };
	struct buf name = {};

	container_write_name(&name, names->pod_namespace, names->pod,
			     search->for_pods ? "" : names->name);
	candidate.name = buf_str(&name);
	if (search->for_pods)
		memcpy(candidate.id, owner->pod_uid, sizeof(owner->pod_uid));
	else
		memcpy(candidate.id, owner->container, sizeof(owner->container));
	vec_push(&search->candidates, candidate);
}

static bool visit_pod(void *context, const char *path, u64 id, int depth)
{
	struct search *search = context;
	struct container_names names;
	struct cgroup_owner owner;

	cgroup_find_owner(path, &owner);
	if (!owner.pod_path_length)
		return !*owner.container;
	if (search->candidates.len && streq(vec_last(&search->candidates)->id, owner.pod_uid))
		return false;
	/* If the kubelet's logs are elsewhere, one of its containers may know its name. */
	container_namer_find(search->namer, &owner, &names);
	if (*names.pod)
		add_candidate(search, path, owner.pod_path_length, &owner, &names);
	return !*names.pod && !*owner.container;
}

static bool visit_container(void *context, const char *path, u64 id, int depth)
{
	struct search *search = context;
	struct container_names names;
	struct cgroup_owner owner;

	cgroup_find_owner(path, &owner);
	if (!*owner.container)
		return true;
	container_namer_find(search->namer, &owner, &names);
	/* A pod's name is not that of its sandbox. */
	if (!*names.name)
		*names.pod = 0;
	add_candidate(search, path, strlen(path), &owner, &names);
	return false;
}

static bool has_name(const struct candidate *candidate, const char *wanted)
{
	size_t length = strlen(candidate->name), tail = strlen(wanted);

	return has_suffix(candidate->name, wanted) &&
	       (tail == length || candidate->name[length - tail - 1] == '/');
}

static bool has_id(const struct candidate *candidate, const char *wanted)
{
	return after_prefix(candidate->id, wanted);
}

static bool is_running(const struct candidate *candidate, const char *wanted)
{
	return candidate->matches && cgroup_has_tasks(&(struct cgroup){ .path = candidate->path });
}

/* Marks those that pass, and only those, unless none does. Returns how many. */
static size_t mark(struct search *search, bool (*passes)(const struct candidate *, const char *),
		   const char *wanted)
{
	bool *passed = mem_zalloc(search->candidates.len + 1);
	size_t count = 0;

	for (size_t i = 0; i < search->candidates.len; i++)
		count += passed[i] = passes(&search->candidates.at[i], wanted);
	for (size_t i = 0; count && i < search->candidates.len; i++)
		search->candidates.at[i].matches = passed[i];
	free(passed);
	return count;
}

/*
 * As with Docker, a name such as "db" goes before the ids that start so. But nobody can take over
 * an id, as ps prints it, by giving it to another container for a name.
 */
static size_t match(struct search *search, const char *wanted)
{
	size_t count = strlen(wanted) >= CONTAINER_SHORT_ID ? mark(search, has_id, wanted) : 0;

	if (count)
		return count;
	count = mark(search, has_name, wanted);
	/* The cgroup of one that was replaced stays for a while. */
	if (count > 1)
		return mark(search, is_running, wanted) ?: count;
	return count || search->for_pods ? count : mark(search, has_id, wanted);
}

static int refuse_ambiguous(const struct search *search, const char *kind, const char *wanted,
			    size_t count)
{
	struct buf list = {};
	size_t shown = 0;
	int err;

	vec_for_each(each, &search->candidates) {
		if (!each->matches || shown++ >= CANDIDATES_SHOWN)
			continue;
		buf_join(&list, ", ", *each->name ? each->name : each->path);
		if (*each->name)
			buf_printf(&list, " (%.*s)",
				   search->for_pods ? POD_UID_LENGTH : CONTAINER_SHORT_ID,
				   each->id);
	}
	if (count > CANDIDATES_SHOWN)
		buf_printf(&list, " and %zu more", count - CANDIDATES_SHOWN);
	err = with_fix(fail(ENOTUNIQ, "%s '%s' is ambiguous: %s", kind, wanted, buf_str(&list)),
		       "give one's whole name or its id, or choose it with --cgroup");
	buf_free(&list);
	return err;
}

static int refuse_unknown(const struct search *search, const char *kind, const char *wanted)
{
	size_t named = 0, unnamed = 0;
	const char *like = NULL;

	vec_for_each(each, &search->candidates) {
		named += *each->name != 0;
		unnamed += !*each->name;
		if (strstr(each->name, base_name(wanted)))
			like = each->name;
	}
	error_set("no running %s matches '%s'", kind, wanted);
	if (like)
		return with_fix(-ENOENT, "did you mean %s?", like);
	if (search->for_pods)
		return with_fix(
			-ENOENT, "%s",
			named ? "give [NAMESPACE/]NAME of a pod on this node, from crictl pods"
			      : "no Kubernetes pod is known here; in a pod, this needs the node's /sys/fs/cgroup and /var/log/pods");
	if (unnamed && !named)
		return with_fix(
			-ENOENT,
			"no container's name could be read from its runtime's files: run as root, or give the start of its id");
	return with_fix(
		-ENOENT,
		"give its name or the start of its id, from docker ps, podman ps or crictl ps");
}

static void forget_candidates(struct search *search)
{
	vec_for_each(each, &search->candidates) {
		free(each->path);
		free(each->name);
	}
	vec_free(&search->candidates);
}

static int find(const cgroup_mount_vec *mounts, struct search *search, const char *wanted,
		const struct cgroup *within, struct cgroup *cgroup)
{
	const char *kind = search->for_pods ? "pod"
			   : within	    ? "container of that pod"
					    : "container";
	size_t count = 0;
	int err = 0;

	/* A runtime may leave some hierarchies alone, so the first that has it is taken. */
	for (size_t i = 0; !count && i < (within ? 1 : mounts->len); i++) {
		cgroup_walk(within ? within->path : mounts->at[i].path,
			    search->for_pods ? visit_pod : visit_container, search);
		count = match(search, wanted);
	}
	if (count != 1)
		err = count ? refuse_ambiguous(search, kind, wanted, count)
			    : refuse_unknown(search, kind, wanted);
	vec_for_each(each, &search->candidates)
		if (count == 1 && each->matches)
			err = cgroup_by_path(mounts, each->path, cgroup);
	forget_candidates(search);
	return err;
}

int cgroup_by_pod(const cgroup_mount_vec *mounts, struct container_namer *namer, const char *pod,
		  struct cgroup *cgroup)
{
	return find(mounts, &(struct search){ namer, .for_pods = true }, pod, NULL, cgroup);
}

int cgroup_by_container(const cgroup_mount_vec *mounts, struct container_namer *namer,
			const char *container, const struct cgroup *pod, struct cgroup *cgroup)
{
	return find(mounts, &(struct search){ namer }, container, pod, cgroup);
}
