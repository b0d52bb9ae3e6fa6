// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biosnoop.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
	struct biosnoop_config config;
	bool queue, pattern, clock;
};

BPF_IMAGE(biosnoop);

static const struct opt opts[] = {
	REQUESTS_OPT_DISK(struct state, requests),
	OPT_THRESHOLD('m', "min", "MS", struct state, config.min_ns, "ms",
		      "only requests that take this long"),
	OPT_FLAG('Q', "queue", struct state, queue, "add the time in the kernel's queue"),
	OPT_FLAG('P', "pattern", struct state, pattern, "mark each request sequential or random"),
	OPT_FLAG('t', "timestamp", struct state, clock,
		 "the time of day, not seconds since the start"),
	OPT_ALIAS(0, "queued", "queue"),
	OPT_BCC_CGROUP,
	{},
};

static const struct column columns[] = {
	COLUMN(struct io_row, event.header.time, COL_ELAPSED, NULL, "TIME(s)", -11,
	       HIDDEN_IF(struct state, clock), .decimals = 6),
	COLUMN(struct io_row, event.header.time, COL_CLOCK, NULL, "TIMESTAMP", -9,
	       SHOWN_IF(struct state, clock)),
	COLUMN_COMM(struct io_row, event.header),
	COLUMN_PID(struct io_row, event.header),
	IO_ROW_POSITION,
	COLUMN(struct io_row, pattern, COL_CHARS, NULL, "P", -1, SHOWN_IF(struct state, pattern)),
	COLUMN(struct io_row, event.queued, COL_UINT, NULL, "QUE(ms)", 7,
	       SHOWN_IF(struct state, queue), SCALED(NS_PER_MS, 2)),
	COLUMN(struct io_row, event.latency, COL_UINT, NULL, "LAT(ms)", 7, SCALED(NS_PER_MS, 2)),
	IO_ROW_REST,
	{},
};

static const struct example examples[] = {
	{ "", "every request" },
	{ "-Q -m 20 -d sda", "one disk's over 20 ms, with their queue time" },
	{ "--count-by comm,op,path", "who writes back which file" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;

	return object_configure(&job->object, &state->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct io_row row;

	io_row_read(job, data, &row);
	job_emit(job, &row);
}

const struct tool biosnoop_tool = {
	.name = "biosnoop",
	.summary = "every block request, with its owner and latency",
	.cost = "runs when each block request is made, issued and completed, and when a page is dirtied.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &event_shape,
	.bpf = &biosnoop_image,
	.opts = opts,
	.positionals = duration_positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .requests.config = { .names_owners = true,
							  .with_partitions = true,
							  .with_pattern = true } },
	.parts = PARTS(PART(requests, struct state, requests)),
	.stages = { .configure = configure },
	.event = event,
};
