// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/rule.h"

#include <fcntl.h>
#include <unistd.h>
#include "common/sys/file.h"
#include "common/sys/proc.h"

#define ARGS_SIZE_MAX 4096

enum severity grade(double value, struct grades grades)
{
	return value >= grades.critical	 ? SEVERITY_CRITICAL
	       : value >= grades.warning ? SEVERITY_WARNING
					 : SEVERITY_INFO;
}

double share(const struct triage *triage, u64 ns)
{
	return percent(ns, triage->window);
}

void begin_finding(struct triage *triage, enum severity severity, u64 cost_ns, const char *title)
{
	triage->finding = incident_add_finding(&triage->incident);
	*triage->finding = (struct finding){
		.kind = triage->kind, .title = title, .severity = severity, .cost_ns = cost_ns
	};
}

static const char *command_line(struct triage *triage, u32 pid)
{
	int fd = open(words(triage, "/proc/%u/cmdline", pid), O_RDONLY | O_CLOEXEC);
	char args[ARGS_SIZE_MAX];
	ssize_t length = fd < 0 ? 0 : read(fd, args, sizeof(args));
	struct buf line = {};
	const char *text;

	close_if_open(&fd);
	if (length <= 0)
		return NULL;
	cell_write(&line, &(struct cell){ CELL_WORDS, .text = { args, length } });
	text = words(triage, "%s%s", buf_str(&line),
		     length == sizeof(args) ? " ... [truncated]" : "");
	buf_free(&line);
	return text;
}

/* By now its pid may be another's. */
static bool is_alive(u32 pid, const char *comm)
{
	struct proc_status status;

	return pid && proc_status(pid, &status) && status.state != 'Z' &&
	       (!comm || proc_has_comm(pid, comm));
}

const char *blame(struct triage *triage, u32 pid, const char *comm, const char *cgroup)
{
	bool alive = is_alive(pid, comm);

	fact_number(subject(triage), "pid", pid ? pid : UNKNOWN);
	fact_text(subject(triage), "comm", comm);
	fact_text(subject(triage), "cgroup", cgroup);
	if (triage->with_args)
		fact_text(subject(triage), "args", alive ? command_line(triage, pid) : NULL);
	if (alive)
		return words(triage, " --pid %u", pid);
	return comm && *comm && *comm != '[' ? words(triage, " --comm %s", quoted(triage, comm))
					     : "";
}

const char *blame_row(struct triage *triage, const struct tally_row *row)
{
	u32 pid = number_of(row, "pid");
	const char *cgroup = text_of(row, "cgroup");
	const struct tally_row *process;

	/* Most tools do not say, but threadtime has seen every process. */
	dict_for_each(process, &triage->sources[FROM_THREADTIME].tally.rows)
		if (!cgroup && pid && number_of(process, "pid") == pid)
			cgroup = text_of(process, "cgroup");
	return blame(triage, pid, text_of(row, "comm"), cgroup);
}

const char *process_name(struct triage *triage, const struct tally_row *row, u64 processes)
{
	const char *comm = text_of(row, "comm") ?: "[unknown]";
	u64 pid = number_of(row, "pid");

	if (!pid)
		return comm;
	return processes > 1 ? words(triage, "%s (%llu and %llu more)", comm, pid, processes - 1)
			     : words(triage, "%s (%llu)", comm, pid);
}

void cite(struct triage *triage, const struct tally_row *row, const char *const *fields)
{
	for (; *fields; fields++)
		fact_number(evidence(triage), streq(*fields, "records") ? "count" : *fields,
			    number_of(row, *fields));
}
