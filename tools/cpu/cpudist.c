// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/cpudist.h"
#include "common/run/task_hist.h"

struct state {
	struct task_hist task_hist;
	struct cpudist_config config;
};

BPF_IMAGE(cpudist);

static const struct opt opts[] = {
	OPT_FLAG('O', "offcpu", struct state, config.off_cpu, "the time between turns instead"),
	OPT_FLAG('I', "include-idle", struct state, config.idle, "count the idle tasks too"),
	TASK_HIST_OPTS,
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-O -p 812", "how long a process's threads stay off the CPU" },
	{ "-P -- make", "one for each process of a build" },
	{},
};

static int configure(struct job *job)
{
	struct state *state = job->state;

	return probe_configure(&job->probe, &state->config) ?: task_hist_configure(job);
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
	.columns = task_hist_columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.stages = { .prepare = task_hist_prepare,
		    .configure = configure,
		    .release = task_hist_release },
	.describe = task_hist_describe,
	.key_size = sizeof(struct task_key),
	.row_size = sizeof(struct task_row),
};
