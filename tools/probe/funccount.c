// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/funccount.h"
#include "common/run/probes.h"
#include "common/trace/generation.h"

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
	OPT_PROBES_REGEX('r'),
	OPT_PROBES_CPU(struct state, cpu),
	OPT_PROBES_MAX,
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
	int err = probes_configure(job);

	probe_resize(&job->probe, "counts", 2 * dict_len(&state->probes.targets.names));
	return err ?: probe_configure(&job->probe, &config);
}

static int report(struct job *job)
{
	const struct targets *targets = &((struct state *)job->state)->probes.targets;
	int err = 0;

	for (u32 id = 0; !err && id < dict_len(&targets->names); id++) {
		struct row row = { targets_name(targets, id) };

		err = generation_take_sum(&job->probe, "counts", 2 * id + job->generation,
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
	.stages = { .prepare = probes_prepare,
		    .configure = configure,
		    .attach = probes_attach,
		    .report = report,
		    .release = probes_release },
};
