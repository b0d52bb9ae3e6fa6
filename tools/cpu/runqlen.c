// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdio.h>

#include "bpf/abi/runqlen.h"
#include "tools/cpu/lib/sampling.h"

#define FREQUENCY_MAX 100000

struct state {
	struct runqlen_config config;
	struct sampler sampler;
	bool whole_queue;
};

struct row {
	u64 cpu;
	struct occupancy occupancy;
	double percent;
	char line[48];
};

BPF_IMAGE(runqlen);

static const struct opt opts[] = {
	OPT_FLAG('C', "cpus", struct state, config.per_cpu, "each CPU apart"),
	OPT_FLAG('O', "runqocc", struct state, config.occupancy,
		 "only the share of samples in which a thread was waiting"),
	OPT_UINT('f', "frequency", "HZ", struct state, sampler.frequency, 1, FREQUENCY_MAX,
		 "samples a second on each CPU (99)"),
	OPT_FLAG('H', "host", struct state, whole_queue, "read each CPU's whole queue (always so)"),
	{},
};

#define COLUMN_CPU(title) \
	COLUMN(struct row, cpu, COL_UINT, "cpu", title, 0, SPLIT_IF(struct state, config.per_cpu))

static const struct column hist_columns[] = { COLUMN_CPU("cpu"), {} };

static const struct column columns[] = {
	COLUMN_CPU(NULL),
	COLUMN(struct row, occupancy.samples, COL_UINT, "samples", NULL, 0, SUM),
	COLUMN(struct row, occupancy.occupied, COL_UINT, "occupied", NULL, 0, SUM),
	COLUMN(struct row, percent, COL_REAL, "occupied_percent", NULL, 0, LEVEL),
	COLUMN(struct row, line, COL_CHARS, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-C 10 1", "one for each CPU, after 10 seconds" },
	{ "-O 1", "each second, how often a thread was waiting" },
	{},
};

static int prepare(struct job *job)
{
	const struct state *state = job->state;

	job->keyed = state->config.per_cpu;
	if (!state->config.occupancy)
		job_show_hists(job, hist_columns, 1);
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	if (!kernel_has_field(job_kernel(job), "cfs_rq", "leaf_cfs_rq_list"))
		return with_fix(
			fail(EOPNOTSUPP, "this kernel's tasks do not lead to their run queue"),
			"use runqlat, or a kernel built with CONFIG_FAIR_GROUP_SCHED=y");
	state->sampler.program = PROG_sample;
	return object_configure(&job->object, &state->config);
}

static void describe(struct job *job, const void *key, void *row)
{
	((struct row *)row)->cpu = *(const u64 *)key;
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *made)
{
	struct row *row = made;

	describe(job, key, row);
	row->occupancy = *(const struct occupancy *)value;
	row->percent = 100.0 * (double)row->occupancy.occupied / (double)row->occupancy.samples;
	if (job->keyed)
		snprintf(row->line, sizeof(row->line), "runqocc, CPU %-3llu %6.2f%%", row->cpu,
			 row->percent);
	else
		snprintf(row->line, sizeof(row->line), "runqocc: %.2f%%", row->percent);
	return 0;
}

const struct tool runqlen_tool = {
	.name = "runqlen",
	.summary = "how many threads wait on each CPU's run queue",
	.cost = "a timer interrupt for each sample, however busy the scheduler is.",
	.subject = "samples",
	.if_empty = "the trace was shorter than the time between two: -f samples more often",
	.unscoped = "a run queue belongs to a CPU and not to a task (runqlat takes one)",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &runqlen_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_TASKS,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .sampler.frequency = 99 },
	.parts = PARTS(PART(sampler, struct state, sampler)),
	.stages = { .prepare = prepare, .configure = configure },
	.describe = describe,
	.tabulate = tabulate,
	.key_size = sizeof(u64),
	.row_size = sizeof(struct row),
};
