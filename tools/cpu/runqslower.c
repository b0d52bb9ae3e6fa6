// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/runqslower.h"
#include "common/run/tool.h"

struct state {
	struct runqslower_config config;
	bool previous;
};

struct row {
	struct slow_wait wait;
	const char *remark;
};

BPF_IMAGE(runqslower);

static const struct opt opts[] = {
	OPT_THRESHOLD(0, "min", "US", struct state, config.min_ns, "us",
		      "the shortest wait to show, in microseconds or with a unit (10000)"),
	OPT_FLAG('P', "previous", struct state, previous, "add the thread that had the CPU before"),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_REFUSED('c', NULL, "use --comm NAME, which matches the whole name"),
	{},
};

static const struct positional positionals[] = { { "min_us", "min" }, {} };

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, wait.header),
	COLUMN_COMM(struct row, wait.header),
	COLUMN(struct row, wait.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct row, wait.latency, COL_UINT, "latency_ns", "LAT(us)", 14,
	       SCALED(NS_PER_US, 0), UNTIL_TIME),
	COLUMN(struct row, wait.prev_comm, COL_CHARS, "prev_comm", "PREV COMM", -16,
	       SHOWN_IF(struct state, previous), IN_NAME(" runnable behind ")),
	COLUMN(struct row, wait.prev_pid, COL_UINT, "prev_pid", NULL, 0),
	COLUMN(struct row, wait.prev_tid, COL_UINT, "prev_tid", "PREV TID", -8,
	       SHOWN_IF(struct state, previous)),
	COLUMN(struct row, wait.throttled, COL_BOOL, "throttled", NULL, 0),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "", "waits of 10 ms or more" },
	{ "-P 1000", "of 1 ms or more, with the thread that ran before" },
	{ "--unit nginx --count-by prev_comm", "who keeps a service waiting" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;

	return object_configure(&job->object, &state->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct slow_wait *wait = data;

	job_emit(job, &(struct row){ *wait, wait->throttled ? "[throttled]" : "" });
}

const struct tool runqslower_tool = {
	.name = "runqslower",
	.summary = "each long wait of a runnable thread for a CPU",
	.cost = "runs at every wakeup and context switch, for a fraction of a microsecond.",
	.subject = "slow run-queue waits",
	.if_empty =
		"none was as long as min_us, of those that began in the trace; runqlat shows them all",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &runqslower_image,
	.opts = opts,
	.positionals = positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .config.min_ns = 10 * NS_PER_MS },
	.stages = { .configure = configure },
	.event = event,
};
