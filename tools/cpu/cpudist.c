// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/cpudist.h"
#include "tools/cpu/lib/task_hist.h"

struct state {
	struct task_hist task_hist;
	struct cpudist_config config;
};

BPF_IMAGE(cpudist);

static const struct opt opts[] = {
	OPT_FLAG('O', "offcpu", struct state, config.off_cpu,
		 "the time between on-CPU slices instead"),
	OPT_FLAG('I', "include-idle", struct state, config.idle, "count the idle tasks too"),
	{},
};

static const struct column columns[] = { TASK_HIST_COLUMNS(struct state, task_hist), {} };

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-O -p 812", "how long a process's threads stay off the CPU" },
	{ "-P -- make", "one for each process of a build" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;

	return object_configure(&job->object, &state->config);
}

const struct tool cpudist_tool = {
	.name = "cpudist",
	.summary = "how long threads stay on a CPU at a time, or off it",
	.cost = "runs at every context switch, for a fraction of a microsecond.",
	.subject = "context switches",
	.if_empty = "a thread that only runs, or only sleeps, has none: see profile and offcputime",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &cpudist_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(task_hist, struct state, task_hist)),
	.stages = { .configure = configure },
	.describe = task_hist_describe,
	.key_size = sizeof(struct task_key),
	.row_size = sizeof(struct task_row),
};
