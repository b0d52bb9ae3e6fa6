// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A cgroup's path has a container's id and its pod's uid, and files on the node have their names.
 * Those are looked for under our own root, and then under init's, which in a pod with the node's
 * pids is the node's. They are read again now and then, as they may come late, or be renamed.
 */
#include "common/sys/container_names.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/sys/container_files.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define ROOTS 2
#define KNOWN_MAX 4096
#define REREAD_NS (60 * NS_PER_SEC)
/* However large someone makes the lists, reading them takes one part in so many of our time. */
#define REST_PER_READ 20

struct known {
	struct container_names names;
	u64 first_asked, read_after;
};

struct list {
	struct dict names;
	u64 read_after;
};

/* The first root or the second, or -1. */
static int open_root(const struct container_namer *namer, int which)
{
	if (which && (namer->root || proc_namespace(1, "mnt") == proc_namespace(getpid(), "mnt")))
		return -1;
	return open(which ? "/proc/1/root" : namer->root ?: "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static const struct container_names *listed(struct container_namer *namer, u32 user,
					    const char *key)
{
	struct list *list = dict_put(&namer->lists, &user, sizeof(user), sizeof(*list));
	u64 began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (monotonic_ns() >= list->read_after) {
		dict_free(&list->names);
		for (int which = 0; which < ROOTS; which++) {
			int root = open_root(namer, which);

			if (root >= 0)
				container_files_read_lists(root, user, &list->names);
			file_close_if_open(&root);
		}
		list->read_after = monotonic_ns() +
				   (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) * REST_PER_READ;
	}
	return dict_get(&list->names, key, strlen(key));
}

static bool read_container(struct container_namer *namer, u32 user, const char *id,
			   struct container_names *names)
{
	const struct container_names *in_list = listed(namer, user, id);
	bool found = in_list;

	if (in_list)
		*names = *in_list;
	for (int which = 0; !found && which < ROOTS; which++) {
		int root = open_root(namer, which);

		found = root >= 0 && container_files_read_one(root, user, id, names);
		file_close_if_open(&root);
	}
	return found;
}

/* Returns whether that is all that there is to know. It takes no name away. */
static bool read_names(struct container_namer *namer, const struct cgroup_owner *owner,
		       struct container_names *names)
{
	const struct container_names *pod;
	struct container_names found = {};
	const char *id = owner->container;

	/* A user's own files are believed only about that user's cgroups. */
	if (*id && (read_container(namer, 0, id, &found) ||
		    (owner->user && read_container(namer, owner->user, id, &found)))) {
		container_split_cri_name(&found, owner->pod_uid);
		*names = found;
		return true;
	}
	pod = *owner->pod_uid && !*names->pod ? listed(namer, 0, owner->pod_uid) : NULL;
	if (pod)
		*names = *pod;
	return *names->name || (!*id && *names->pod);
}

void container_namer_find(struct container_namer *namer, const struct cgroup_owner *owner,
			  struct container_names *names)
{
	u64 now = monotonic_ns();
	struct known *known;
	char *key;

	*names = (struct container_names){};
	if (!*owner->container && !*owner->pod_uid)
		return;
	if (dict_len(&namer->known) >= KNOWN_MAX)
		dict_free(&namer->known);
	key = str_format("%u %s %s", owner->user, owner->pod_uid, owner->container);
	known = dict_put(&namer->known, key, strlen(key), sizeof(*known));
	free(key);
	known->first_asked = known->first_asked ?: now;
	/* The wait doubles for one that stays without a name. */
	if (now >= known->read_after)
		known->read_after = now + (read_names(namer, owner, &known->names)
						   ? REREAD_NS
						   : MIN(now - known->first_asked, REREAD_NS));
	*names = known->names;
}

void container_namer_free(struct container_namer *namer)
{
	struct list *list;

	dict_for_each(list, &namer->lists)
		dict_free(&list->names);
	dict_free(&namer->lists);
	dict_free(&namer->known);
}

void container_write_name(struct buf *out, const char *pod_namespace, const char *pod,
			  const char *name)
{
	if (*pod)
		buf_printf(out, "%s/%s%s", pod_namespace, pod, *name ? "/" : "");
	buf_puts(out, name);
}
