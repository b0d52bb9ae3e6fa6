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
	for_each_ranked(row, triage, FROM_EXECSNOOP, KEYS("pcomm"), "records", NULL) {
		double rate = per_second(triage, row->records);
		enum severity severity;
		struct finding *finding;
		u64 spent;

		if (!grade(rate, COSTLY_EXECS))
			break;
		spent = family_cpu(triage, row);
		severity = grade(rate,
				 share(triage, spent) >= EXEC_STORM_CPU ? COSTLY_EXECS : ANY_EXECS);
		if (!severity)
			continue;
		finding =
			find(triage, severity, spent,
			     words(triage, "%s (%llu) starts %.0f programs a second, most often %s",
				   text_of(row, "pcomm"), number_of(row, "ppid"), rate,
				   text_of(row, "comm")));
		finding->detail = words(
			triage,
			"These %llu execs and their parent used %.2f CPUs, mostly in processes too brief for top to show.",
			row->records, share(triage, spent) / 100);
		blame(triage, finding, number_of(row, "ppid"), text_of(row, "pcomm"), NULL);
		fact_text(&finding->subject, "program", text_of(row, "comm"));
		cite(finding, row, KEYS("records"));
		fact_number(&finding->evidence, "cpu_ns", spent);
		suggest(triage, finding, "execsnoop --count-by pcomm,filename");
	}
}

static bool has_crashed(const struct tally_row *row)
{
	return text_is_among(row, "signal_name",
			     " SIGSEGV SIGABRT SIGBUS SIGILL SIGFPE SIGSYS SIGTRAP ");
}

/* For these programs, a status of 1 is an answer. */
static bool has_failed(const struct tally_row *row)
{
	if (text_of(row, "signal_name"))
		return text_is(row, "signal_name", "SIGKILL");
	return !text_is_among(row, "comm",
			      " grep egrep fgrep pgrep pidof test [ cmp diff expr which getent ");
}

static void report_exits(struct triage *triage, const struct tally_row *row, enum severity severity)
{
	const char *comm = text_of(row, "comm"), *signal_name = text_of(row, "signal_name");
	const char *how =
		signal_name ? words(triage, "died of %s", signal_name)
			    : words(triage, "exited with status %llu", number_of(row, "exit_code"));
	struct finding *finding = find(
		triage, severity, severity ? triage->window : 0,
		words(triage, "%s %s %llu time%s", comm, how, row->records, plural(row->records)));

	finding->detail = words(triage, "It lived for %s on average, and its parent is %s (%llu).",
				duration(triage, number_of(row, "age_ns") / row->records),
				text_of(row, "pcomm"), number_of(row, "ppid"));
	suggest(triage, finding, "%s%s", signal_name ? "sigsnoop" : "syssnoop -x",
		signal_name ? "" : words(triage, " --comm %s", quoted(triage, comm)));
	suggest(triage, finding, "exitsnoop -x%s", blame(triage, finding, 0, comm, NULL));
	fact_number(&finding->subject, "ppid", number_of(row, "ppid"));
	fact_text(&finding->subject, "pcomm", text_of(row, "pcomm"));
	cite(finding, row, KEYS("records"));
	fact_text(&finding->evidence, "signal_name", signal_name);
	fact_number(&finding->evidence, "exit_code",
		    signal_name ? UNKNOWN : number_of(row, "exit_code"));
}

static void crash_loop(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_EXITSNOOP, KEYS("comm", "pcomm"), "records", has_crashed)
		report_exits(triage, row, grade((double)row->records, CRASHES));
	for_each_ranked(row, triage, FROM_EXITSNOOP, KEYS("comm", "pcomm"), "records", has_failed)
		if (grade((double)row->records, FAILED_EXITS))
			report_exits(triage, row, grade((double)row->records, FAILED_EXITS));
}

/* These are how non-blocking calls, time-outs and signals work. */
static bool is_real_failure(const struct tally_row *row)
{
	return text_of(row, "error") &&
	       !text_is_among(
		       row, "error",
		       " EAGAIN EINTR EINPROGRESS EALREADY ETIMEDOUT ETIME ECHILD ERESTARTSYS ERESTARTNOINTR ERESTARTNOHAND ERESTART_RESTARTBLOCK ");
}

static void syscall_errors(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_SYSCOUNT, KEYS("comm", "syscall", "error"), "count",
			is_real_failure) {
		bool exhausted = text_is_among(
			row, "error",
			" ENOSPC EDQUOT EROFS EIO EMFILE ENFILE ENOMEM ENOBUFS EADDRNOTAVAIL ");
		const char *call = text_of(row, "syscall"), *error = text_of(row, "error");
		u64 count = number_of(row, "count");
		enum severity severity = exhausted ? grade((double)count, EXHAUSTED_CALLS)
						   : grade(per_second(triage, count), FAILED_CALLS);
		struct finding *finding;

		if (!severity)
			continue;
		finding = find(triage, severity,
			       exhausted ? triage->window : count * FAILED_CALL_COST_NS,
			       words(triage, "%s fails in %s with %s",
				     process_name(triage, row, row->members), call, error));
		finding->detail = words(triage, "It did so %llu times, %.0f a second%s.", count,
					per_second(triage, count),
					exhausted ? ": something is full or broken" : "");
		cite(finding, row, KEYS("count"));
		fact_text(&finding->evidence, "syscall", call);
		fact_text(&finding->evidence, "error", error);
		suggest(triage, finding, "syssnoop -x%s", blame_row(triage, finding, row));
	}
}

static void lock_contention(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_THREADTIME, KEYS("comm", "cgroup"), "lock_ns", NULL) {
		u64 waited = number_of(row, "lock_ns"), waits = number_of(row, "lock_waits");
		enum severity severity = grade(share(triage, waited), WAITING_FOR_LOCKS);
		struct finding *finding;
		const char *scope;

		if (!severity)
			break;
		/* A standby that waits for its turn looks the same as a deadlock. */
		finding = find(triage, waits < LOCK_WAITS_MIN ? SEVERITY_INFO : severity, waited,
			       words(triage, "the threads of %s wait for locks",
				     process_name(triage, row, row->members)));
		finding->detail = words(
			triage,
			"Its %llu threads waited %s in all, %.0f%% of their time; %llu waits began during the run.",
			number_of(row, "threads"), duration(triage, waited),
			percent(waited, number_of(row, "wall_ns")), waits);
		cite(finding, row, KEYS("lock_ns", "lock_waits", "wall_ns", "threads"));
		scope = blame_row(triage, finding, row);
		suggest(triage, finding, "offcputime%s", scope);
		suggest(triage, finding, "futexctn%s", scope);
	}
}

static void stuck_tasks(struct triage *triage)
{
	for_each_ranked(row, triage, FROM_THREADTIME, KEYS("pid"), "blocked_ns", NULL) {
		u64 blocked = number_of(row, "blocked_ns"), tid = number_of(row, "blocked_tid");
		struct finding *finding;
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
		finding = find(triage,
			       proc_parent(number_of(row, "pid")) == KTHREADD ? SEVERITY_INFO
									      : SEVERITY_CRITICAL,
			       blocked,
			       words(triage, "%s is stuck in the kernel%s%s",
				     process_name(triage, row, 1), function ? ", in " : "",
				     function ? function : ""));
		finding->detail =
			words(triage,
			      "Its thread %llu has been in uninterruptible sleep for at least %s.",
			      tid, duration(triage, blocked));
		suggest(triage, finding, "offcputime --state 2%s", blame_row(triage, finding, row));
		fact_number(&finding->subject, "tid", tid);
		cite(finding, row, KEYS("blocked_ns"));
		fact_text(&finding->evidence, "function", function);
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
