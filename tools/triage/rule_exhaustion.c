// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule_exhaustion.h"

#define FORKS "clone", "clone3", "fork", "vfork"

static const struct resource resources[] = {
	{ "descriptors", "file descriptors", LIST("EMFILE"), .is_own = true },
	{ "address_space", "address space", LIST("ENOMEM"), .is_own = true },
	{ "pids", "tasks", LIST("EAGAIN"), LIST(FORKS) },
	{ "user_tasks", "tasks", LIST("EAGAIN"), LIST(FORKS) },
	{ "host_pids", "pids", LIST("EAGAIN"), LIST(FORKS), .is_shared = true },
	{ "host_threads", "threads", LIST("EAGAIN"), LIST(FORKS), .is_shared = true },
	{ "host_files", "open files", LIST("ENFILE"), .is_shared = true },
	{ "inotify", "inotify instances", LIST("EMFILE"), LIST("inotify_init", "inotify_init1"),
	  .is_shared = true },
	{ "watches", "inotify watches", LIST("ENOSPC"), LIST("inotify_add_watch"),
	  .is_shared = true },
	{ "ports", "local ports", LIST("EADDRNOTAVAIL"), LIST("connect", "sendto") },
	{ "conntrack", "conntrack entries", LIST("EPERM"), LIST("sendto", "sendmsg", "sendmmsg") },
	{ "space", "space", LIST("ENOSPC") },
	{ "inodes", "inodes", LIST("ENOSPC") },
	{ "read_only", "writes", LIST("EROFS") },
	{ "fs_errors", "writes", LIST("EROFS") },
};

/* These only ask, or mean something else by the same errors. */
static const char *const other_calls[] = { "access",	 "faccessat",
					   "faccessat2", "inotify_add_watch",
					   "unshare",	 "epoll_ctl",
					   FORKS,	 NULL };

static bool exhaustion_has_witness(const struct exhaustion *it, const struct syscount_row *call)
{
	const struct resource *resource = it->resource;

	if (!text_is_among(call->error, resource->errors) ||
	    (resource->is_own && call->pid != it->row->pid))
		return false;
	return resource->calls ? text_is_among(call->syscall, resource->calls)
			       : !text_is_among(call->syscall, other_calls);
}

struct exhaustion exhaustion_of(const struct snapshot *snapshot, const struct limits_row *row)
{
	struct exhaustion it = { snapshot, row };

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (text_is(row->resource, resources[i].name))
			it.resource = &resources[i];
	/* Failures with much of it left have another reason. */
	if (!it.resource || (row->limit && !row->hits &&
			     counters_percent(row->used, row->limit) < FAILS_FROM_PERCENT))
		return it;
	vec_for_each(call, &snapshot->syscount) {
		if (!exhaustion_has_witness(&it, call))
			continue;
		it.failures += call->count;
		if (!it.worst || call->count > it.worst->count)
			it.worst = call;
	}
	return it;
}

const char *exhaustion_failure_text(const struct exhaustion *it, struct incident *out)
{
	if (!it->worst)
		return "";
	return incident_text(out, " %s failed in %s with %s %s%llu time%s.",
			     format_process(out, it->worst->pid, it->worst->comm, 1),
			     it->worst->syscall, it->worst->error,
			     it->snapshot->syscall_coverage < 1 ? "at least " : "",
			     it->worst->count, plural(it->worst->count));
}

void exhaustion_begin(const struct exhaustion *it, struct incident *out, enum severity severity,
		      const char *title)
{
	finding_begin(out, severity, severity == SEVERITY_CRITICAL ? it->snapshot->window_ns : 0,
		      title);
	limit_cite(out, it->row);
	fact_number(evidence(out), "failures", it->failures);
	if (!it->worst)
		return;
	fact_text(evidence(out), "syscall", it->worst->syscall);
	fact_text(evidence(out), "error", it->worst->error);
	finding_victim(it->snapshot, out, it->worst->pid, it->worst->comm, NULL);
	vec_for_each(call, &it->snapshot->syscount)
		if (exhaustion_has_witness(it, call))
			finding_victim(it->snapshot, out, call->pid, call->comm, NULL);
}

const char *exhaustion_blame(const struct exhaustion *it, struct incident *out, bool is_culprit)
{
	const struct limits_row *row = it->row;

	if (is_culprit)
		return finding_blame_process(it->snapshot, out, row->pid, row->comm,
					     row->process_cgroup);
	if (it->worst)
		return finding_blame_process(it->snapshot, out, it->worst->pid, it->worst->comm,
					     NULL);
	return finding_blame_process(it->snapshot, out, row->user_pid, row->user_comm,
				     row->user_cgroup);
}

void exhaustion_suggest(const struct exhaustion *it, struct incident *out)
{
	if (it->worst)
		suggest(out, "syssnoop -x -s %s --comm %s", it->worst->syscall,
			format_quoted(out, it->worst->comm));
}
