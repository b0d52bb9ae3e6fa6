// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Threads that stay in uninterruptible sleep. */
#include "tools/triage/rule_wait.h"

static struct blocked_thread blocked_thread(const struct snapshot *snapshot, u64 tid)
{
	vec_for_each(thread, &snapshot->blocked_threads)
		if (thread->tid == tid)
			return *thread;
	return (struct blocked_thread){ tid };
}

static struct waitchain_row wait_in_kernel(const struct snapshot *snapshot, u64 pid)
{
	struct waitchain_row longest = {};

	vec_for_each(row, &snapshot->waitchain)
		if (row->ongoing && row->pid == pid && row->wait_ns > longest.wait_ns &&
		    text_is_among(row->kind,
				  LIST("disk", "kernel", "frozen-filesystem", "frozen", "child")))
			longest = *row;
	return longest;
}

static void report_stuck_task(const struct snapshot *snapshot, struct incident *out,
			      const struct threadtime_row *row)
{
	struct blocked_thread thread = blocked_thread(snapshot, row->blocked_tid);
	struct waitchain_row wait = wait_in_kernel(snapshot, row->pid);
	const char *name = format_process(out, row->pid, row->comm, 1), *scope;
	u64 blocked = MAX(row->blocked_ns, wait.tid == thread.tid ? wait.wait_ns : 0);

	/* Some drivers' threads idle in this state, as does a parent in vfork(). */
	if ((thread.is_kernel_thread && row->max_disk_ns < row->blocked_ns / 2) ||
	    text_is(wait.kind, "frozen") ||
	    (thread.function &&
	     text_is_among(thread.function, LIST("kernel_clone", "wait_for_vfork_done"))))
		return;
	if (text_is(wait.kind, "frozen-filesystem"))
		add_finding(out, SEVERITY_CRITICAL, row->blocked_ns, "%s %s", name,
			    wait.description);
	else
		add_finding(out, thread.is_kernel_thread ? SEVERITY_WARNING : SEVERITY_CRITICAL,
			    row->blocked_ns, "%s is stuck in the kernel%s%s", name,
			    thread.function ? ", in " : "", thread.function ?: "");
	explain(out, "Its thread %llu has been in uninterruptible sleep for at least %s.",
		thread.tid, format_duration(out, blocked));
	scope = finding_blame_process(snapshot, out, row->pid, row->comm, row->cgroup);
	suggest(out, "offcputime --state 2%s", scope);
	fact_number(subject(out), "tid", thread.tid);
	fact_number(evidence(out), "blocked_ns", blocked);
	fact_text(evidence(out), "function", thread.function);
	if (wait.object && !text_is(wait.kind, "kernel"))
		fact_text(evidence(out), "object", wait.object);
	vec_for_each(each, &snapshot->waitchain)
		if (wait_is_behind(each, row->pid) && each->pid != row->pid)
			wait_add_victim(snapshot, out, each);
}

static void stuck_tasks(const struct snapshot *snapshot, struct incident *out)
{
	size_t seen = 0;

	for_each_ranked(row, &snapshot->threadtime, GROUP_BY(pid), blocked_ns, NULL)
		if (wait_has_lasted(snapshot, row->blocked_ns) && seen++ < CULPRITS_MAX)
			report_stuck_task(snapshot, out, row);
}

const struct rule stuck_rules[] = {
	{ "stuck-task", FROM_THREADTIME, stuck_tasks },
	{},
};
