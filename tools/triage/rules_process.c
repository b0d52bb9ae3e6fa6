// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include "common/sys/file.h"
#include "common/sys/proc.h"

#define KTHREADD 2

/* The CPU time of a parent, and of every process by its child's name. */
static u64 family_cpu(struct triage *triage, const struct tally_row *execs)
{
	const struct tally_row *row;
	u64 spent = 0;

	dict_for_each(row, &triage->sources[FROM_THREADTIME].tally.rows)
		if (number_of(row, "pid") == number_of(execs, "ppid") ||
		    text_is(row, "comm", text_of(execs, "comm")))
			spent += number_of(row, "cpu_ns");
	return spent;
}

static void exec_storm(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_EXECSNOOP, LIST("pcomm"), "records", NULL) {
		double rate = per_second(triage, row->records);
		enum severity severity;
		u64 spent;

		if (!grade(rate, COSTLY_EXECS))
			break;
		spent = family_cpu(triage, row);
		severity = grade(rate,
				 share(triage, spent) >= EXEC_STORM_CPU ? COSTLY_EXECS : ANY_EXECS);
		if (!severity)
			continue;
		find(triage, severity, spent,
		     "%s (%llu) starts %.0f programs a second, most often %s",
		     text_of(row, "pcomm"), number_of(row, "ppid"), rate, text_of(row, "comm"));
		explain(triage,
			"These %llu execs and their parent used %.2f CPUs, mostly in processes too brief for top to show.",
			row->records, share(triage, spent) / 100);
		blame(triage, number_of(row, "ppid"), text_of(row, "pcomm"), NULL);
		fact_text(subject(triage), "program", text_of(row, "comm"));
		cite(triage, row, LIST("records"));
		fact_number(evidence(triage), "cpu_ns", spent);
		suggest(triage, "execsnoop --count-by pcomm,filename");
	}
}

static bool has_crashed(const struct tally_row *row)
{
	return text_is_among(
		row, "signal_name",
		LIST("SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGSYS", "SIGTRAP"));
}

/* For these programs, a status of 1 is an answer. */
static bool has_failed(const struct tally_row *row)
{
	if (text_of(row, "signal_name"))
		return text_is(row, "signal_name", "SIGKILL");
	return !text_is_among(row, "comm",
			      LIST("grep", "egrep", "fgrep", "pgrep", "pidof", "test", "[", "cmp",
				   "diff", "expr", "which", "getent"));
}

static void report_exits(struct triage *triage, const struct tally_row *row, enum severity severity)
{
	const char *comm = text_of(row, "comm"), *signal_name = text_of(row, "signal_name"), *scope;
	const char *how =
		signal_name ? words(triage, "died of %s", signal_name)
			    : words(triage, "exited with status %llu", number_of(row, "exit_code"));

	find(triage, severity, severity ? triage->window : 0, "%s %s %llu time%s", comm, how,
	     row->records, plural(row->records));
	explain(triage, "It lived for %s on average, and its parent is %s (%llu).",
		duration(triage, number_of(row, "age_ns") / row->records), text_of(row, "pcomm"),
		number_of(row, "ppid"));
	scope = blame(triage, 0, comm, NULL);
	suggest(triage, "%s%s", signal_name ? "sigsnoop --received" : "syssnoop -x", scope);
	suggest(triage, "exitsnoop -x%s", scope);
	fact_number(subject(triage), "ppid", number_of(row, "ppid"));
	fact_text(subject(triage), "pcomm", text_of(row, "pcomm"));
	cite(triage, row, LIST("records"));
	fact_text(evidence(triage), "signal_name", signal_name);
	fact_number(evidence(triage), "exit_code",
		    signal_name ? UNKNOWN : number_of(row, "exit_code"));
}

static void crash_loop(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_EXITSNOOP, LIST("comm", "pcomm"), "records", has_crashed)
		report_exits(triage, row, grade((double)row->records, CRASHES));
	for_each_ranked(row, triage, FROM_EXITSNOOP, LIST("comm", "pcomm"), "records", has_failed)
		if (grade((double)row->records, FAILED_EXITS))
			report_exits(triage, row, grade((double)row->records, FAILED_EXITS));
}

/* These are how non-blocking calls, time-outs and signals work. */
static bool is_real_failure(const struct tally_row *row)
{
	return text_of(row, "error") &&
	       !text_is_among(row, "error",
			      LIST("EAGAIN", "EINTR", "EINPROGRESS", "EALREADY", "ETIMEDOUT",
				   "ETIME", "ECHILD", "ERESTARTSYS", "ERESTARTNOINTR",
				   "ERESTARTNOHAND", "ERESTART_RESTARTBLOCK"));
}

static void syscall_errors(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_SYSCOUNT, LIST("comm", "syscall", "error"), "count",
			is_real_failure) {
		bool exhausted =
			text_is_among(row, "error",
				      LIST("ENOSPC", "EDQUOT", "EROFS", "EIO", "EMFILE", "ENFILE",
					   "ENOMEM", "ENOBUFS", "EADDRNOTAVAIL"));
		const char *call = text_of(row, "syscall"), *error = text_of(row, "error");
		u64 seen = number_of(row, "count"),
		    count = (u64)((double)seen / pacer_coverage(triage));
		enum severity severity = exhausted ? grade((double)count, EXHAUSTED_CALLS)
						   : grade(per_second(triage, count), FAILED_CALLS);

		if (!severity ||
		    seen < (exhausted ? EXHAUSTED_CALLS_SEEN_MIN : FAILED_CALLS_SEEN_MIN))
			continue;
		find(triage, severity, exhausted ? triage->window : count * FAILED_CALL_COST_NS,
		     "%s fails in %s with %s", process_name(triage, row, row->members), call,
		     error);
		explain(triage, "It did so %s%llu times, %.0f a second%s.",
			count == seen ? "" : "about ", count, per_second(triage, count),
			exhausted ? ": something is full or broken" : "");
		fact_number(evidence(triage), "count", count);
		fact_number(evidence(triage), "seen", seen);
		fact_text(evidence(triage), "syscall", call);
		fact_text(evidence(triage), "error", error);
		suggest(triage, "syssnoop -x%s", blame_row(triage, row));
	}
}

static void lock_contention(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_THREADTIME, LIST("comm", "cgroup"), "lock_ns", NULL) {
		u64 waited = number_of(row, "lock_ns"), waits = number_of(row, "lock_waits");
		enum severity severity = grade(share(triage, waited), WAITING_FOR_LOCKS);
		const char *scope;

		if (!severity)
			break;
		/* A standby that waits for its turn looks the same as a deadlock. */
		find(triage, waits < LOCK_WAITS_MIN ? SEVERITY_INFO : severity, waited,
		     "the threads of %s wait for locks", process_name(triage, row, row->members));
		explain(triage,
			"Its %llu threads waited %s in all, %.0f%% of their time; %llu waits began during the run.",
			number_of(row, "threads"), duration(triage, waited),
			percent(waited, number_of(row, "wall_ns")), waits);
		cite(triage, row, LIST("lock_ns", "lock_waits", "wall_ns", "threads"));
		scope = blame_row(triage, row);
		suggest(triage, "offcputime%s", scope);
		suggest(triage, "futexctn%s", scope);
	}
}

static void stuck_tasks(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_THREADTIME, LIST("pid"), "blocked_ns", NULL) {
		u64 blocked = number_of(row, "blocked_ns"), tid = number_of(row, "blocked_tid");
		const char *function;
		char *waits_in;

		if (blocked < STUCK_NS && share(triage, blocked) < STUCK_PERCENT)
			break;
		waits_in = read_text("/proc/%llu/wchan", tid);
		function = waits_in && *waits_in && !streq(waits_in, "0")
				   ? words(triage, "%s", waits_in)
				   : NULL;
		free(waits_in);
		/* Some drivers' threads idle in this state. */
		find(triage,
		     proc_parent(number_of(row, "pid")) == KTHREADD ? SEVERITY_INFO
								    : SEVERITY_CRITICAL,
		     blocked, "%s is stuck in the kernel%s%s", process_name(triage, row, 1),
		     function ? ", in " : "", function ? function : "");
		explain(triage,
			"Its thread %llu has been in uninterruptible sleep for at least %s.", tid,
			duration(triage, blocked));
		suggest(triage, "offcputime --state 2%s", blame_row(triage, row));
		fact_number(subject(triage), "tid", tid);
		cite(triage, row, LIST("blocked_ns"));
		fact_text(evidence(triage), "function", function);
	}
}

const struct rule process_rules[] = {
	{ "exec-storm", FROM_EXECSNOOP, exec_storm },
	{ "crash-loop", FROM_EXITSNOOP, crash_loop },
	{ "syscall-errors", FROM_SYSCOUNT, syscall_errors },
	{ "lock-contention", FROM_THREADTIME, lock_contention },
	{ "stuck-task", FROM_THREADTIME, stuck_tasks },
	{},
};
