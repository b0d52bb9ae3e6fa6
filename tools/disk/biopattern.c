// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/biopattern.h"
#include "tools/disk/lib/requests.h"

struct state {
	struct requests requests;
};

struct row {
	struct biopattern_key key;
	struct io_pattern pattern;
	u64 random, random_percent, sequential_percent;
};

BPF_IMAGE(biopattern);

static const struct opt opts[] = {
	REQUESTS_OPT_DISK(struct state, requests),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, random, COL_REPORT_CLOCK, NULL, "TIME", -9),
	COLUMN(struct row, key.disk, COL_CHARS, "disk", "DISK", -9),
	COLUMN(struct row, random_percent, COL_UINT, NULL, "%RND", 5, LEVEL),
	COLUMN(struct row, sequential_percent, COL_UINT, NULL, "%SEQ", 5, LEVEL),
	COLUMN(struct row, random, COL_UINT, "random", NULL, 0, SUM),
	COLUMN(struct row, pattern.sequential, COL_UINT, "sequential", NULL, 0, SUM),
	COLUMN(struct row, pattern.count, COL_UINT, "count", "COUNT", 8, SUM),
	COLUMN(struct row, pattern.bytes, COL_UINT, "bytes", "KBYTES", 10, SUM, SCALED(1024, 0)),
	COLUMN(struct row, pattern.retries, COL_UINT, "retries", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "", "each disk's pattern, at Ctrl-C" },
	{ "-d sda 1", "one disk's, each second" },
	{},
};

static int prepare(struct job *job)
{
	job->view.running = true;
	return 0;
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *described)
{
	const struct io_pattern *pattern = value;
	u64 random = pattern->count - pattern->sequential;
	u64 percent = (100 * random + pattern->count / 2) / MAX(pattern->count, 1);

	*(struct row *)described = (struct row){ *(const struct biopattern_key *)key, *pattern,
						 random, percent, 100 - percent };
	return pattern->count;
}

const struct tool biopattern_tool = {
	.name = "biopattern",
	.summary = "how much of each disk's I/O is random, and how much sequential",
	.cost = "runs at the start and end of every block request.",
	.subject = REQUESTS_SUBJECT,
	.if_empty = REQUESTS_IF_EMPTY,
	.examples = examples,
	.shape = &table_shape,
	.bpf = &biopattern_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .requests.config.with_pattern = true },
	.parts = PARTS(PART(requests, struct state, requests)),
	.stages = { .prepare = prepare },
	.tabulate = tabulate,
	.key_size = sizeof(struct biopattern_key),
	.row_size = sizeof(struct row),
};
