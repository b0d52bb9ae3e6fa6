// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include <signal.h>

/* The CPU time of a parent, and of every process by its child's name. */
struct family {
	u64 cpu_ns, nice_cpu_ns;
};

static struct family family_of(const struct snapshot *snapshot, const struct execsnoop_row *execs)
{
	struct family family = {};

	vec_for_each(row, &snapshot->threadtime) {
		if (row->pid != execs->ppid && !text_is(row->comm, execs->comm))
			continue;
		family.cpu_ns += row->cpu_ns;
		family.nice_cpu_ns += row->nice_cpu_ns;
	}
	return family;
}

static void exec_storm(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->execsnoop, GROUP_BY(pcomm), records, NULL) {
		double rate = per_second(snapshot, row->records);
		enum severity severity;
		struct family family;
		u64 spent;

		if (!rule_grade(rate, COSTLY_EXECS))
			break;
		family = family_of(snapshot, row);
		spent = family.cpu_ns;
		/* A batch job on spare CPU, or programs that do real work, such as compilers. */
		if (counters_percent(family.nice_cpu_ns, spent) >= NICED_EXECS ||
		    spent / row->records >= BRIEF_PROCESS_NS)
			continue;
		severity = rule_grade(rate, window_percent(snapshot, spent) >= EXEC_STORM_CPU
						    ? COSTLY_EXECS
						    : ANY_EXECS);
		if (!severity)
			continue;
		add_finding(out, severity, spent,
			    "%s (%llu) starts %.0f programs a second, most often %s", row->pcomm,
			    row->ppid, rate, row->comm);
		explain(out,
			"These %llu execs and their parent used %.2f CPUs, mostly in processes too brief for top to show.",
			row->records, window_percent(snapshot, spent) / 100);
		finding_blame_process(snapshot, out, row->ppid, row->pcomm, NULL);
		fact_text(subject(out), "program", row->comm);
		fact_number(evidence(out), "count", row->records);
		fact_number(evidence(out), "cpu_ns", spent);
		suggest(out, "execsnoop --count-by pcomm,filename");
	}
}

static bool has_crashed(const struct exitsnoop_row *row)
{
	return text_is_among(row->signal_name, LIST("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL",
						    "SIGFPE", "SIGSYS", "SIGTRAP"));
}

/* For these programs, a status is an answer to the script that asked. */
static bool is_a_question(const char *comm)
{
	return text_is_among(comm, LIST("grep", "egrep", "fgrep", "rg", "pgrep", "pkill", "pidof",
					"ps", "kill", "test", "[", "false", "cmp", "diff", "expr",
					"which", "getent", "id", "ls", "stat", "cat", "readlink",
					"find", "mkdir", "rmdir", "rm", "mountpoint", "findmnt",
					"lsof", "fuser", "flock", "tty", "jq", "git", "systemctl",
					"dpkg-query", "rpm", "modprobe", "iptables", "ip6tables"));
}

static bool has_failed(const struct exitsnoop_row *row)
{
	u64 signal = row->exit_code - 128; /* as a shell passes it on */

	if (row->signal_name)
		return text_is(row->signal_name, "SIGKILL");
	return signal != SIGINT && signal != SIGPIPE && signal != SIGTERM &&
	       !is_a_question(row->comm);
}

static u64 starts_of(const struct snapshot *snapshot, const struct exitsnoop_row *exits)
{
	u64 starts = 0;

	vec_for_each(row, &snapshot->execsnoop)
		if (text_is(row->comm, exits->comm) && text_is(row->pcomm, exits->pcomm))
			starts += row->records;
	return starts;
}

/* A loop is a program that fails whenever it is started, not one of many jobs now and then. */
static enum severity grade_failures(const struct snapshot *snapshot,
				    const struct exitsnoop_row *row)
{
	u64 starts = starts_of(snapshot, row);

	/* A subshell that says "false", or a forked server that turns one client away. */
	if (!starts && text_is(row->comm, row->pcomm) && row->exit_code == 1 &&
	    row->age_ns / row->records < BRIEF_PROCESS_NS)
		return SEVERITY_INFO;
	if (row->records * 2 < starts)
		return SEVERITY_INFO;
	if (starts && row->records + 1 >= starts)
		return MAX(rule_grade((double)row->records, FAILED_EXITS), SEVERITY_WARNING);
	return rule_grade((double)row->records, FAILED_EXITS);
}

static const char *cgroup_by_name(const struct snapshot *snapshot, const char *comm)
{
	const char *cgroup = NULL;

	vec_for_each(row, &snapshot->threadtime) {
		if (!text_is(row->comm, comm))
			continue;
		if (cgroup && !text_is(row->cgroup, cgroup))
			return NULL;
		cgroup = row->cgroup;
	}
	return cgroup;
}

static void report_exits(const struct snapshot *snapshot, struct incident *out,
			 const struct exitsnoop_row *row, enum severity severity)
{
	const char *comm = row->comm, *signal_name = row->signal_name, *scope;
	const char *how = signal_name
				  ? incident_text(out, "died of %s", signal_name)
				  : incident_text(out, "exited with status %llu", row->exit_code);

	add_finding(out, severity, severity ? snapshot->window_ns : 0, "%s %s %llu time%s", comm,
		    how, row->records, plural(row->records));
	explain(out, "It lived for %s on average, and its parent is %s (%llu).",
		format_duration(out, row->age_ns / row->records), row->pcomm, row->ppid);
	scope = finding_blame(snapshot, out, 0, comm, cgroup_by_name(snapshot, comm));
	suggest(out, "%s%s", signal_name ? "sigsnoop --received" : "syssnoop -x", scope);
	suggest(out, "exitsnoop -x%s", scope);
	fact_number(subject(out), "ppid", row->ppid);
	fact_text(subject(out), "pcomm", row->pcomm);
	fact_number(evidence(out), "count", row->records);
	fact_text(evidence(out), "signal_name", signal_name);
	fact_number(evidence(out), "exit_code", signal_name ? UNKNOWN : row->exit_code);
}

static void crash_loop(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->exitsnoop, GROUP_BY(comm, pcomm), records, has_crashed)
		report_exits(snapshot, out, row, rule_grade((double)row->records, CRASHES));
	for_each_ranked(row, &snapshot->exitsnoop, GROUP_BY(comm, pcomm), records, has_failed) {
		enum severity severity;

		if (row->records < FAILED_STARTS_MIN)
			break;
		severity = grade_failures(snapshot, row);
		if (severity)
			report_exits(snapshot, out, row, severity);
	}
}

/* These ask, and an error is an answer. */
static bool is_a_probe(const char *call)
{
	return text_is_among(call, LIST("access", "faccessat", "faccessat2", "ioctl", "mincore",
					"msync", "madvise", "bind", "setsockopt", "getsockopt"));
}

static bool is_exhaustion(const struct syscount_row *row)
{
	if (text_is(row->error, "EAGAIN"))
		return text_is_among(row->syscall, LIST("fork", "vfork", "clone", "clone3"));
	/* Programs try to make their caches' directories, also where the root is read-only. */
	if (text_is(row->error, "EROFS") && text_is_among(row->syscall, LIST("mkdir", "mkdirat")))
		return false;
	return !is_a_probe(row->syscall) &&
	       text_is_among(row->error,
			     LIST("ENOSPC", "EDQUOT", "EFBIG", "EROFS", "EIO", "EMFILE", "ENFILE",
				  "ENOMEM", "ENOBUFS", "ENOLCK", "EADDRNOTAVAIL"));
}

/* Unlike a failed lookup, this is work that was not done. */
static bool is_refusal(const struct syscount_row *row)
{
	return text_is_among(row->error, LIST("EACCES", "EPERM", "EBADF", "EFAULT", "ESTALE")) &&
	       text_is_among(row->syscall,
			     LIST("open", "openat", "openat2", "creat", "read", "readv", "pread64",
				  "write", "writev", "pwrite64", "connect", "sendto", "sendmsg",
				  "rename", "renameat", "renameat2", "unlink", "unlinkat"));
}

/* Polling, time-outs and signals work through errors, and programs close every possible file. */
static bool can_be_stuck_on(const struct syscount_row *row)
{
	if (text_is(row->error, "EBADF") && text_is_among(row->syscall, LIST("close", "fcntl")))
		return false;
	return row->error &&
	       !text_is_among(row->error,
			      LIST("EAGAIN", "EINTR", "EINPROGRESS", "EALREADY", "ETIMEDOUT",
				   "ETIME", "ECHILD", "ERESTARTSYS", "ERESTARTNOINTR",
				   "ERESTARTNOHAND", "ERESTART_RESTARTBLOCK"));
}

/* The same error says that a host has no IPv6, which getaddrinfo() finds out by UDP. */
static bool lacks_only_ipv6(const struct snapshot *snapshot, const struct syscount_row *calls)
{
	if (!text_is(calls->error, "EADDRNOTAVAIL") || !text_is(calls->syscall, "connect") ||
	    snapshot->sources[FROM_TCPCONNECT].failure)
		return false;
	vec_for_each(row, &snapshot->tcpconnect)
		if (row->pid == calls->pid && text_is(row->error, calls->error) &&
		    !strchr(row->raddr, ':'))
			return false;
	return true;
}

static u64 scaled_up(const struct snapshot *snapshot, u64 seen)
{
	return (u64)((double)seen / snapshot->syscall_coverage);
}

static enum severity grade_errors(const struct snapshot *snapshot, const struct syscount_row *row)
{
	u64 seen = is_refusal(row) ? row->count : row->looping;

	/* One that is seen in a sample stands for more. */
	if (is_exhaustion(row) && !lacks_only_ipv6(snapshot, row))
		return MAX(rule_grade((double)scaled_up(snapshot, row->count), EXHAUSTED_SYSCALLS),
			   snapshot->syscall_coverage < 1 ? SEVERITY_WARNING : SEVERITY_INFO);
	if (!can_be_stuck_on(row) || seen < FAILED_SYSCALLS_SEEN_MIN)
		return SEVERITY_INFO;
	return rule_grade(per_second(snapshot, scaled_up(snapshot, seen)), FAILED_SYSCALLS);
}

static void syscall_errors(const struct snapshot *snapshot, struct incident *out)
{
	for_each_ranked(row, &snapshot->syscount, GROUP_BY(comm, syscall, error), count, NULL) {
		const char *call = row->syscall, *error = row->error, *meaning = "";
		u64 seen = row->count, count = scaled_up(snapshot, seen);
		enum severity severity = grade_errors(snapshot, row);
		bool exhausted = is_exhaustion(row);

		if (!severity)
			continue;
		if (exhausted)
			meaning = ": something is full or broken";
		else if (row->looping > seen / 2)
			meaning = ", and no other call succeeded in between";
		add_finding(out, severity,
			    exhausted ? snapshot->window_ns : count * FAILED_SYSCALL_COST_NS,
			    "%s fails in %s with %s",
			    format_process(out, row->pid, row->comm, row->members), call, error);
		explain(out, "It did so %s%llu times, %.0f a second%s.",
			count == seen ? "" : "about ", count, per_second(snapshot, count), meaning);
		fact_number(evidence(out), "count", count);
		fact_number(evidence(out), "seen", seen);
		fact_text(evidence(out), "syscall", call);
		fact_text(evidence(out), "error", error);
		suggest(out, "syssnoop -x%s",
			finding_blame_process(snapshot, out, row->pid, row->comm, NULL));
	}
}

const struct rule process_rules[] = {
	{ "exec-storm", FROM_EXECSNOOP, exec_storm, .also_needs = SOURCE_BIT(FROM_THREADTIME) },
	{ "crash-loop", FROM_EXITSNOOP, crash_loop },
	{ "syscall-errors", FROM_SYSCOUNT, syscall_errors },
	{},
};
