// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/scope/scope_list.h"

#include <fcntl.h>
#include <ftw.h>

#include "common/base/parse.h"
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define ANCESTORS_MAX 1024
#define MEMBERS_SIZE_MAX (64 << 20)
#define OPEN_DIRECTORIES_MAX 16

/* nftw() passes no context. */
static struct dict *members_found;

static int add_member(void *members, char *line, size_t size)
{
	u64 pid;

	if (parse_u64(line, &pid))
		dict_put(members, &(u32){ pid }, sizeof(u32), 0);
	return 0;
}

static int add_members(const char *path, const struct stat *status, int type, struct FTW *place)
{
	int fd = streq(path + place->base, "cgroup.procs") ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (fd >= 0)
		file_read_lines(fd, 32, MEMBERS_SIZE_MAX, add_member, members_found);
	file_close_if_open(&fd);
	return 0;
}

static bool descends_from(u32 pid, u32 ancestor)
{
	for (int i = 0; pid && pid != ancestor && i < ANCESTORS_MAX; i++)
		pid = proc_parent(pid);
	return pid == ancestor;
}

static bool holds(const struct scope *scope, const struct dict *members, u32 pid)
{
	const struct scope_config *config = &scope->config;
	struct proc_status status;

	for (u32 i = 0; i < config->nr_cgroups; i++)
		if (!dict_get(&members[i], &pid, sizeof(pid)))
			return false;
	return (!config->by_tree || descends_from(pid, scope->options.tree)) &&
	       (!config->by_comm || proc_has_comm(pid, config->comm)) &&
	       (!config->by_uid || (proc_status(pid, &status) && status.uid == config->uid));
}

static void list_candidates(const struct scope_options *options, struct dict *candidates)
{
	struct proc_status status;
	u32_vec all = {};

	if (!options->pids.len && !options->tids.len)
		proc_list(&all);
	vec_for_each(pid, options->pids.len ? &options->pids : &all)
		dict_put(candidates, pid, sizeof(*pid), 0);
	for (size_t i = 0; !options->pids.len && i < options->tids.len; i++)
		if (proc_status(options->tids.at[i], &status))
			dict_put(candidates, &status.pid, sizeof(status.pid), 0);
	vec_free(&all);
}

void scope_list(const struct scope *scope, u32_vec *pids)
{
	struct dict members[SCOPE_CGROUPS_MAX] = {}, candidates = {};
	const void *candidate;

	if (scope->options.command)
		return;
	for (u32 i = 0; i < scope->config.nr_cgroups; i++) {
		members_found = &members[i];
		nftw(scope->cgroups[i].path, add_members, OPEN_DIRECTORIES_MAX, FTW_PHYS);
	}
	members_found = NULL;
	list_candidates(&scope->options, &candidates);
	dict_for_each(candidate, &candidates)
		if (holds(scope, members, *(const u32 *)dict_key(candidate)))
			vec_push(pids, *(const u32 *)dict_key(candidate));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		dict_free(&members[i]);
	dict_free(&candidates);
}
