// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Limits that are used up or nearly so. Files say how full a resource is, and
 * failed system calls say who is hurt; without those, it is whoever depends on it.
 */
#include "tools/triage/rule_limit.h"

#define FORKS "clone", "clone3", "fork", "vfork"
#define MOUNTS_LISTED 4

/* How a resource's end shows, and its name for people. */
static const struct resource {
	const char *name, *noun;
	const char *const *errors;
	const char *const *calls; /* NULL for any but those below */
	bool is_own;		  /* each process has one */
	bool is_shared;		  /* with processes that have nothing to do with each other */
} resources[] = {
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

/* One row, and the failures that it could account for. */
struct exhaustion {
	const struct snapshot *snapshot;
	const struct limits_row *row;
	const struct resource *resource;
	u64 failures;
	const struct syscount_row *worst; /* NULL if there were none */
};

static bool is_witness(const struct exhaustion *it, const struct syscount_row *call)
{
	const struct resource *resource = it->resource;

	if (!text_is_among(call->error, resource->errors) ||
	    (resource->is_own && call->pid != it->row->pid))
		return false;
	return resource->calls ? text_is_among(call->syscall, resource->calls)
			       : !text_is_among(call->syscall, other_calls);
}

/* `resource` is NULL if these rules do not judge it. */
static struct exhaustion exhaustion_of(const struct snapshot *snapshot,
				       const struct limits_row *row)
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
		if (!is_witness(&it, call))
			continue;
		it.failures += call->count;
		if (!it.worst || call->count > it.worst->count)
			it.worst = call;
	}
	return it;
}

static const char *failure_text(const struct exhaustion *it, struct incident *out)
{
	if (!it->worst)
		return "";
	return incident_text(out, " %s failed in %s with %s %s%llu time%s.",
			     format_process(out, it->worst->pid, it->worst->comm, 1),
			     it->worst->syscall, it->worst->error,
			     it->snapshot->syscall_coverage < 1 ? "at least " : "",
			     it->worst->count, plural(it->worst->count));
}

static void begin(const struct exhaustion *it, struct incident *out, enum severity severity,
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
		if (is_witness(it, call))
			finding_victim(it->snapshot, out, call->pid, call->comm, NULL);
}

/* The row's process if it is to blame, or else whoever fails or depends on it. Returns a scope. */
static const char *blame(const struct exhaustion *it, struct incident *out, bool is_culprit)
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

static void suggest_failures(const struct exhaustion *it, struct incident *out)
{
	if (it->worst)
		suggest(out, "syssnoop -x -s %s --comm %s", it->worst->syscall,
			format_quoted(out, it->worst->comm));
}

static bool same_service(const struct limits_row *a, const struct limits_row *b)
{
	return text_is(a->resource, b->resource) && text_is(a->comm, b->comm) &&
	       (a->cgroup == b->cgroup || text_is(a->cgroup, b->cgroup));
}

/* Info stands for no finding. */
static enum severity grade_count(const struct exhaustion *it)
{
	const struct limits_row *row = it->row;
	double percent = counters_percent(row->used, row->limit);

	if (it->failures || (row->hits && percent >= NEARLY_USED_UP))
		return SEVERITY_CRITICAL;
	if (row->hits)
		return SEVERITY_WARNING;
	/* A small limit is a sandbox's, and is meant to be reached. */
	if (percent < NEARLY_USED_UP || row->limit < SMALLEST_LIMIT ||
	    (it->resource->is_shared && it->snapshot->narrowed && !row->in_scope))
		return SEVERITY_INFO;
	return row->used >= row->limit ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

/* A pool's workers share a finding, which is the first's. */
static bool follows_a_sibling(const struct exhaustion *it)
{
	for (const struct limits_row *row = it->snapshot->limits.at; row < it->row; row++) {
		struct exhaustion sibling;

		if (!it->resource->is_own || !same_service(row, it->row))
			continue;
		sibling = exhaustion_of(it->snapshot, row);
		if (grade_count(&sibling) >= grade_count(it))
			return true;
	}
	return false;
}

static const char *owner_text(const struct exhaustion *it, struct incident *out)
{
	if (limit_is(it->row, "pids"))
		return incident_text(out, "cgroup %s", it->row->cgroup);
	if (limit_is(it->row, "user_tasks", "inotify", "watches"))
		return incident_text(out, "uid %llu", it->row->uid);
	return it->resource->is_own ? limit_user(out, it->row) : "the host";
}

static void count_limit(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	enum severity severity = grade_count(it);
	const char *scope;

	if (!severity || follows_a_sibling(it))
		return;
	begin(it, out, severity,
	      incident_text(
		      out, "%s has used %s of its %s %s (%s)%s", owner_text(it, out),
		      limit_amount(out, row, row->used), limit_amount(out, row, row->limit),
		      it->resource->noun, base_name(row->setting),
		      it->resource->is_own || !row->pid
			      ? ""
			      : incident_text(out, ", and %s has the most", limit_user(out, row))));
	explain(out, "The limit is %s%s.%s%s", row->setting,
		it->resource->is_own ? incident_text(out, ", in /proc/%llu/limits", row->pid) : "",
		row->hits ? incident_text(out, " It refused %llu fork%s.", row->hits,
					  plural(row->hits))
			  : "",
		failure_text(it, out));
	scope = blame(it, out, row->pid);
	if (limit_is(row, "pids")) {
		fact_text(subject(out), "limit_cgroup", row->cgroup);
		cite(out, row, hits);
	}
	if (severity == SEVERITY_CRITICAL && !it->worst && it->resource->is_own)
		finding_victim(it->snapshot, out, row->pid, row->comm, row->process_cgroup);
	suggest(out, "limits%s", scope);
	suggest_failures(it, out);
}

/* A socket in TIME_WAIT has no owner, so without system calls nobody can be ruled out. */
static void ports(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	bool held = row->pid && row->time_wait < row->used / 2;
	bool unseen = it->snapshot->sources[FROM_SYSCOUNT].failure && !row->pid;
	double percent = limit_kept_percent(row);
	const char *who = held ? limit_user(out, row) : NULL;

	if (!it->failures &&
	    (percent < NEARLY_USED_UP || (it->snapshot->narrowed && !row->users && !unseen)))
		return;
	if (!held && it->worst)
		who = format_process(out, it->worst->pid, it->worst->comm, 1);
	else if (row->pid)
		who = limit_user(out, row);
	begin(it, out, it->failures || percent >= 100 ? SEVERITY_CRITICAL : SEVERITY_WARNING,
	      incident_text(
		      out,
		      "%s used %llu of the %llu local ports (ip_local_port_range) for %s port %llu",
		      who ? incident_text(out, "%s has", who) : "connections have", row->used,
		      row->limit, row->address, row->port));
	explain(out, "The range is %s, in %s%s. %llu of them are in TIME_WAIT%s.%s", row->value,
		row->setting,
		row->netns == it->snapshot->own_netns
			? ""
			: incident_text(out, " of network namespace %llu", row->netns),
		row->time_wait,
		held || !row->time_wait ? "" : ", as connections are not used again",
		failure_text(it, out));
	blame(it, out, held || (row->pid && !it->worst));
	fact_text(subject(out), "address", row->address);
	fact_number(subject(out), "port", row->port);
	cite(out, row, time_wait);
	suggest(out, "tcpconnect --count-by comm,raddr,rport,error");
	suggest(out, "limits");
}

/* Entries have no owners, and a dropped packet shows only as a connection that is not answered. */
static void conntrack(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	const struct snapshot *snapshot = it->snapshot;
	bool dropping = row->hits || row->used >= row->limit;

	if ((!row->hits && counters_percent(row->used, row->limit) < NEARLY_USED_UP) ||
	    (snapshot->narrowed && !row->users && !it->failures))
		return;
	begin(it, out, dropping ? SEVERITY_CRITICAL : SEVERITY_WARNING,
	      incident_text(
		      out,
		      "the conntrack table holds %llu of its %llu entries (nf_conntrack_max)%s",
		      row->used, row->limit,
		      it->worst ? incident_text(
					  out, ", and %s cannot send",
					  format_process(out, it->worst->pid, it->worst->comm, 1))
				: ""));
	explain(out,
		"The limit is %s, and the table is that of network namespace %llu. It dropped %llu packets or entries.%s",
		row->setting, row->netns, row->hits, failure_text(it, out));
	blame(it, out, false);
	cite(out, row, hits);
	vec_for_each(connect, &snapshot->tcpconnect)
		if (dropping && (!connect->error || text_is(connect->error, "ETIMEDOUT")) &&
		    connect->latency_ns / MAX(connect->records, 1) >= NS_PER_SEC)
			finding_victim(snapshot, out, connect->pid, connect->comm, NULL);
	vec_for_each(flow, &snapshot->tcpretrans)
		if (dropping && flow->pid && flow->netns == row->netns)
			finding_victim(snapshot, out, flow->pid, flow->comm, NULL);
	suggest(out, "limits");
	suggest_for_host(out, "tcpconnect --count-by comm,raddr,rport");
}

static const char *mount_text(const struct limits_row *row, struct incident *out)
{
	if (!row->mount_pid)
		return row->mount;
	return incident_text(out, "%s (as pid %llu sees it)", row->mount, row->mount_pid);
}

static bool is_used_up(const struct limits_row *row)
{
	return counters_percent(row->used, row->limit) >= FULL_PERCENT &&
	       row->limit - row->used <= (limit_is(row, "space") ? FULL_FREE_MIB << 20 : 0);
}

static enum severity grade_filesystem(const struct exhaustion *it)
{
	const struct limits_row *row = it->row;
	double percent = counters_percent(row->used, row->limit);
	bool nearly = percent >= NEARLY_FULL_PERCENT;
	u64 horizon = nearly ? FILLS_SLOWLY_NS : FILLS_SOON_NS;

	if (nearly && it->failures)
		return SEVERITY_CRITICAL;
	if (it->snapshot->narrowed && !row->users && !row->in_scope)
		return SEVERITY_INFO;
	if (is_used_up(row))
		return row->users ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	if (row->growth_per_second && row->left_ns <= horizon && percent >= FILLING_FROM_PERCENT)
		return SEVERITY_WARNING;
	if (nearly && row->users &&
	    (limit_is(row, "inodes") || row->limit - row->used <= (u64)LOW_FREE_MIB << 20))
		return SEVERITY_WARNING;
	return SEVERITY_INFO;
}

static bool file_fills(const struct limits_row *row)
{
	return row->path &&
	       (counters_percent(MAX(row->file_bytes, row->deleted ? row->deleted_bytes : 0),
				 row->used) >= FILLER_PERCENT ||
		(row->growth_per_second &&
		 row->file_growth_per_second >= row->growth_per_second / 2));
}

static const char *filesystem_title(const struct exhaustion *it, struct incident *out, bool is_full)
{
	const struct limits_row *row = it->row;
	const char *state, *victim = "", *filler = "";

	if (is_full)
		state = limit_is(row, "space") ? "is full" : "is out of inodes";
	else
		state = incident_text(out, "has used %.0f%% of its %s",
				      MIN(counters_percent(row->used, row->limit), 99.0),
				      it->resource->noun);
	if (it->worst)
		victim = incident_text(out, ", so %s cannot write",
				       format_process(out, it->worst->pid, it->worst->comm, 1));
	else if (is_full && row->user_pid)
		victim = incident_text(out, ", and %s has a file open for writing there",
				       format_process(out, row->user_pid, row->user_comm, 1));
	if (file_fills(row))
		filler = incident_text(out, ": %s holds %s in %s", limit_user(out, row),
				       format_size(out, row->file_bytes),
				       row->deleted ? "a deleted file" : base_name(row->path));
	return incident_text(out, "%s %s%s%s", row->mount, state, victim, filler);
}

static const char *file_text(const struct limits_row *row, struct incident *out)
{
	if (limit_is(row, "inodes"))
		return "";
	if (!file_fills(row))
		return " No open file accounts for much of that.";
	if (!row->deleted)
		return incident_text(out, " The file is %s.", row->path);
	return incident_text(
		out,
		" %s was deleted, and keeps its space until it is closed; all such files hold %s.",
		row->path, format_size(out, row->deleted_bytes));
}

static void filesystem(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	enum severity severity = grade_filesystem(it);
	bool is_full = severity == SEVERITY_CRITICAL || is_used_up(row);
	bool grows = row->growth_per_second && !is_full;
	struct exhaustion unharmed = { it->snapshot, row, it->resource };

	if (!severity)
		return;
	/* The failures are another filesystem's. */
	if (!is_full)
		it = &unharmed;
	begin(it, out, severity, filesystem_title(it, out, is_full));
	explain(out, "%s of the %s%s of %s are used.%s%s%s", limit_amount(out, row, row->used),
		limit_amount(out, row, row->limit), limit_is(row, "inodes") ? " inodes" : "",
		mount_text(row, out),
		grows ? incident_text(out, " At %s more a second, the rest lasts %s.",
				      limit_amount(out, row, row->growth_per_second),
				      limit_time_left(out, row))
		      : "",
		file_text(row, out), failure_text(it, out));
	blame(it, out, file_fills(row));
	fact_text(subject(out), "mount", row->mount);
	if (file_fills(row)) {
		fact_text(subject(out), "path", row->path);
		cite(out, row, file_bytes);
		cite(out, row, deleted_bytes);
	}
	if (grows) {
		cite(out, row, growth_per_second);
		cite(out, row, left_ns);
	}
	if (is_full && !it->worst && row->user_pid)
		finding_victim(it->snapshot, out, row->user_pid, row->user_comm, row->user_cgroup);
	suggest(out, "limits");
	suggest_for_host(out, "%s",
			 limit_is(row, "space") ? "filetop -C"
						: "opensnoop -f O_CREAT --count-by comm");
	suggest_failures(it, out);
}

/* How likely it is to be what refuses a write. */
static int refusal_rank(const struct limits_row *row)
{
	if (limit_is(row, "fs_errors"))
		return 3;
	if (!limit_is(row, "read_only"))
		return 0;
	if (text_is(row->value, "forced"))
		return 4;
	return text_is(row->value, "filesystem") ? 2 : 1;
}

static void forced_read_only(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;

	if (it->snapshot->narrowed && !row->users && !it->failures)
		return;
	begin(it, out, row->users || it->failures ? SEVERITY_CRITICAL : SEVERITY_WARNING,
	      incident_text(out, "%s has become read-only%s", row->mount,
			    it->worst ? incident_text(out, ", so %s cannot write",
						      format_process(out, it->worst->pid,
								     it->worst->comm, 1))
				      : ""));
	explain(out,
		"%s is mounted for writing, but its filesystem has stopped taking writes, as it does after an error%s. The kernel's log says why.%s",
		mount_text(row, out),
		row->total_hits ? incident_text(out, "; it has recorded %llu", row->total_hits)
				: "",
		failure_text(it, out));
	blame(it, out, false);
	fact_text(subject(out), "mount", row->mount);
	if (!it->worst && row->user_pid)
		finding_victim(it->snapshot, out, row->user_pid, row->user_comm, row->user_cgroup);
	suggest(out, "limits");
	suggest_failures(it, out);
}

/* Read-only by design is no fault until somebody keeps trying. A failed call names no mount. */
static void refused_writes(const struct snapshot *snapshot, struct incident *out)
{
	const struct limits_row *likeliest = NULL;
	struct buf mounts = {};
	struct exhaustion it;
	size_t candidates = 0;

	vec_for_each(row, &snapshot->limits)
		if (refusal_rank(row) > (likeliest ? refusal_rank(likeliest) : 0))
			likeliest = row;
	if (!likeliest || text_is(likeliest->value, "forced"))
		return;
	it = exhaustion_of(snapshot, likeliest);
	if (!it.worst || (double)it.worst->count < REFUSED_WRITES_MIN * snapshot->syscall_coverage)
		return;
	for (int rank = refusal_rank(likeliest); rank; rank--)
		vec_for_each(row, &snapshot->limits)
			if (refusal_rank(row) == rank && candidates++ < MOUNTS_LISTED)
				buf_join(&mounts, ", ", mount_text(row, out));
	begin(&it, out, SEVERITY_CRITICAL,
	      incident_text(out, "%s cannot write, as %s is read-only",
			    format_process(out, it.worst->pid, it.worst->comm, 1),
			    candidates == 1 ? likeliest->mount : "a filesystem"));
	explain(out, "%s %s: %s%s.", failure_text(&it, out) + 1,
		limit_is(likeliest, "fs_errors") ? "These have recorded errors, or are read-only"
						 : "These are read-only",
		buf_str(&mounts), candidates > MOUNTS_LISTED ? ", and more" : "");
	blame(&it, out, false);
	fact_text(subject(out), "mount", candidates == 1 ? likeliest->mount : NULL);
	suggest_failures(&it, out);
	suggest(out, "limits -r 0");
	buf_free(&mounts);
}

static void resource_limits(const struct snapshot *snapshot, struct incident *out)
{
	vec_for_each(row, &snapshot->limits) {
		struct exhaustion it = exhaustion_of(snapshot, row);

		if (text_is(row->value, "forced"))
			forced_read_only(&it, out);
		else if (!it.resource || refusal_rank(row))
			continue;
		else if (limit_is(row, "space", "inodes"))
			filesystem(&it, out);
		else if (limit_is(row, "ports"))
			ports(&it, out);
		else if (limit_is(row, "conntrack"))
			conntrack(&it, out);
		else
			count_limit(&it, out);
	}
	refused_writes(snapshot, out);
}

static bool missed_resources(const struct snapshot *snapshot)
{
	return snapshot->limits_missed.resources;
}

const struct rule limits_rules[] = {
	{ "resource-limit", FROM_LIMITS, resource_limits, .missed = missed_resources },
	{},
};
