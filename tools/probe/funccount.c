// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funccount.h"
#include "common/loader/generation.h"
#include "tools/lib/probes.h"

struct state {
	struct probes probes;
	struct opt_number cpu;
};

struct row {
	const char *function;
	u64 count;
};

BPF_IMAGE(funccount);

static const struct opt opts[] = {
	OPT_PROBES_REGEX('r', struct state, probes),
	OPT_PROBES_CPU(struct state, cpu),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_ALIAS('D', NULL, "debug"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, function, COL_STRING, "function", "FUNC", -36),
	COLUMN(struct row, count, COL_UINT, "count", "COUNT", 8, SUM),
	{},
};

static const struct example examples[] = {
	{ "'vfs_*' -d 5", "kernel functions" },
	{ "'t:sched:*' -i 1", "tracepoints, each second" },
	{ "-p 812 'c:str*'", "a process's calls into its own libc" },
	{ "'u:python3:gc*' -- python3 app.py", "USDT probes" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct funccount_config config = { state->cpu.given ? state->cpu.value : ANY_CPU };

	object_resize(&job->object, MAP_counts, 2 * probes_capacity(&state->probes));
	return object_configure(&job->object, &config);
}

static int report(struct job *job)
{
	const struct attach_points *points = &((struct state *)job->state)->probes.points;
	int err = 0;

	for (u32 id = 0; !err && id < dict_len(&points->names); id++) {
		struct row row = { attach_points_name(points, id) };

		err = generation_take_sum(&job->object, MAP_counts, 2 * id + job->generation,
					  &row.count);
		if (row.count)
			job_add_row(job, &row, row.count);
	}
	return err;
}

const struct tool funccount_tool = {
	.name = "funccount",
	.summary = "how often functions, tracepoints or USDT probes are hit",
	.cost = PROBES_COST,
	.subject = "hits",
	.if_empty = PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &table_shape,
	.bpf = &funccount_image,
	.opts = opts,
	.operands = "PROBE...",
	.trial = PROBES_TRIAL,
	.columns = columns,
	.state_size = sizeof(struct state),
	.row_size = sizeof(struct row),
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .configure = configure, .report = report },
};
