// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>
#include <sys/wait.h>

#include "bpf/abi/exitsnoop.h"
#include "common/run/tool.h"
#include "common/sys/names.h"

struct state {
	struct exitsnoop_config config;
	bool clock, labelled;
	const char *label;
};

struct row {
	struct exit_event event;
	const char *label, *signal_name;
	u64 code;
	u32 signal;
	bool core_dumped;
	char outcome[48];
};

BPF_IMAGE(exitsnoop);

static const struct opt opts[] = {
	OPT_FLAG('x', "failed", struct state, config.only_failed,
		 "only exits by a signal, or with a code other than 0"),
	OPT_FLAG('T', "per-thread", struct state, config.threads, "every thread's exit"),
	OPT_FLAG('t', "timestamp", struct state, clock, "add the time of day"),
	OPT_TEXT(0, "label", "TEXT", struct state, label, "add this to every row"),
	OPT_ALIAS(0, "threaded", "per-thread"),
	OPT_REFUSED(0, "utc", "set TZ=UTC, or use --json"),
	OPT_BCC_CGROUP,
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, event.header, SHOWN_IF(struct state, clock)),
	COLUMN(struct row, label, COL_STRING, "label", "LABEL", -8,
	       SHOWN_IF(struct state, labelled)),
	COLUMN(struct row, event.header.comm, COL_CHARS, NULL, "PCOMM", -16),
	COLUMN_PID(struct row, event.header),
	COLUMN(struct row, event.ppid, COL_UINT, "ppid", "PPID", -7),
	COLUMN(struct row, event.parent_comm, COL_CHARS, "pcomm", NULL, 0),
	COLUMN(struct row, event.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct row, event.uid, COL_UINT, "uid", NULL, 0),
	COLUMN(struct row, event.age, COL_UINT, "age_ns", "AGE(s)", -7, SCALED(NS_PER_SEC, 2)),
	COLUMN(struct row, outcome, COL_CHARS, NULL, "EXIT_CODE", 0),
	COLUMN(struct row, code, COL_UINT, "exit_code", NULL, 0, IN_NAME(" exit ")),
	COLUMN(struct row, signal, COL_UINT, "signal", NULL, 0),
	COLUMN(struct row, signal_name, COL_STRING, "signal_name", NULL, 0, IN_NAME(" killed by ")),
	COLUMN(struct row, core_dumped, COL_BOOL, "core_dumped", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "", "every process that ends" },
	{ "-xt --unit nginx", "a service's crashes and failures, with the time" },
	{ "-x --count-by comm,pcomm,exit_code,signal_name", "what keeps failing, and under whom" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->labelled = state->label;
	state->config.threads |= job_scope(job)->options.tids.len > 0;
	return 0;
}

static int configure(struct job *job)
{
	return object_configure(&job->object, &((struct state *)job->state)->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct state *state = job->state;
	struct row row = { .event = *(const struct exit_event *)data, .label = state->label };
	int status = row.event.status;

	if (WIFEXITED(status)) {
		row.code = WEXITSTATUS(status);
		snprintf(row.outcome, sizeof(row.outcome), "%s%llu", row.code ? "code " : "",
			 row.code);
	} else {
		row.code = UNKNOWN;
		row.signal = WTERMSIG(status);
		row.signal_name = signal_name(WTERMSIG(status));
		row.core_dumped = WCOREDUMP(status);
		snprintf(row.outcome, sizeof(row.outcome), "signal %u (%s)%s", row.signal,
			 row.signal_name ? row.signal_name + strlen("SIG") : "unknown",
			 row.core_dumped ? ", core dumped" : "");
	}
	job_emit(job, &row);
}

const struct tool exitsnoop_tool = {
	.name = "exitsnoop",
	.summary = "every process that ends, with its age and its exit code or signal",
	.cost = "runs once for each thread that exits.",
	.subject = "exits",
	.if_empty = "a process ends with its last thread; other threads need -T",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &exitsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure },
	.event = event,
};
