// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <math.h>
#include <stdio.h>

#include "bpf/abi/llcstat.h"
#include "tools/cpu/lib/slice_counters.h"

#define DEFAULT_DURATION_NS (10 * NS_PER_SEC)

struct state {
	struct slice_counters counters;
	struct llcstat_config config;
	const char *events;
	u64 references, misses; /* of the report in hand */
};

struct row {
	struct llcstat_key key;
	u64 references, misses;
	double hit_percent, counted_percent;
	char hit_text[16];
};

BPF_IMAGE(llcstat);

static const struct opt opts[] = {
	OPT_FLAG('t', "tids", struct state, config.per_thread, "a row for each thread"),
	OPT_TEXT('e', "event", "REFS,MISSES", struct state, events,
		 "another pair of events (cache-references,cache-misses)"),
	OPT_REFUSED('c', "sample_period", "leave it out: every event is counted, with no sampling"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -8),
	COLUMN(struct row, key.tid, COL_UINT, "tid", "TID", -8,
	       SPLIT_IF(struct state, config.per_thread)),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "NAME", -16),
	COLUMN(struct row, key.cpu, COL_UINT, "cpu", "CPU", -4),
	COLUMN(struct row, references, COL_UINT, "references", "REFERENCE", 12, SUM),
	COLUMN(struct row, misses, COL_UINT, "misses", "MISS", 12, SUM),
	COLUMN(struct row, hit_text, COL_CHARS, NULL, "HIT%", 7),
	COLUMN(struct row, hit_percent, COL_REAL, "hit_percent", NULL, 0, LEVEL),
	COLUMN(struct row, counted_percent, COL_REAL, "counted_percent", NULL, 0, LEVEL),
	{},
};

static const struct example examples[] = {
	{ "", "every process, for 10 seconds" },
	{ "-t -p 812 30", "each thread of one, for 30" },
	{ "-e LLC-loads,LLC-load-misses -- ./server", "loads alone" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	int err = slice_counters_choose(
		&state->counters, state->events ? state->events : "cache-references,cache-misses");

	job_default_duration(job, DEFAULT_DURATION_NS);
	if (!err && state->counters.nr_kinds != LLC_COUNTERS)
		return fail(EUSAGE, "--event needs two events: the references, then the misses");
	return err;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	for (int i = 0; i < LLC_COUNTERS; i++)
		if (state->counters.config.sources[i] == COUNTER_ABSENT)
			return with_fix(
				fail(EOPNOTSUPP, "this machine has no hardware counter for %s",
				     state->counters.kinds[i]->name),
				"a virtual machine needs its PMU passed through; stat shows which events there are");
	return object_configure(&job->object, &state->config);
}

/* Prefetches can miss without being references. */
static double hit_percent(u64 references, u64 misses)
{
	if (!references || references == UNKNOWN || misses == UNKNOWN)
		return NAN;
	return 100.0 * (double)(references - MIN(misses, references)) / (double)references;
}

static void write_percent(char *text, size_t size, double percent)
{
	if (isnan(percent))
		snprintf(text, size, "-");
	else
		snprintf(text, size, "%.2f%%", percent);
}

static u64 tabulate(struct job *job, const void *key, const void *value, void *made)
{
	struct state *state = job->state;
	struct counted of[LLC_COUNTERS];
	struct row *row = made;

	for (int i = 0; i < LLC_COUNTERS; i++)
		of[i] = slice_counters_result(&state->counters, i,
					      ((const struct llc_counts *)value)->of[i]);

	row->key = *(const struct llcstat_key *)key;
	row->references = counted_estimate(&of[LLC_REFERENCES]);
	row->misses = counted_estimate(&of[LLC_MISSES]);
	row->hit_percent = hit_percent(row->references, row->misses);
	row->counted_percent =
		MIN(counted_percent(&of[LLC_REFERENCES]), counted_percent(&of[LLC_MISSES]));
	write_percent(row->hit_text, sizeof(row->hit_text), row->hit_percent);
	if (row->counted_percent < 100)
		job_note(
			job,
			"the events had a counter for only part of the time, so counts are scaled up");
	if (row->references == UNKNOWN || row->misses == UNKNOWN)
		return 0;
	state->references += row->references;
	state->misses += row->misses;
	return row->misses;
}

static int add_totals(struct job *job)
{
	struct state *state = job->state;
	char rate[16], line[128];

	write_percent(rate, sizeof(rate), hit_percent(state->references, state->misses));
	snprintf(line, sizeof(line), "Total References: %llu Total Misses: %llu Hit Rate: %s",
		 state->references, state->misses, rate);
	if (state->references || state->misses)
		job_remark(job, line);
	state->references = state->misses = 0;
	return 0;
}

const struct tool llcstat_tool = {
	.name = "llcstat",
	.summary = "last-level cache references and misses, by process and CPU",
	.cost = "runs on every context switch, and reads two counters if either task is in scope.",
	.subject = "running tasks",
	.if_empty = "nothing was on a CPU: offcputime shows where threads wait",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &llcstat_image,
	.opts = opts,
	.positionals = duration_positionals,
	.columns = columns,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(slice_counters, struct state, counters)),
	.stages = { .prepare = prepare, .configure = configure, .extra_table = add_totals },
	.tabulate = tabulate,
	.key_size = sizeof(struct llcstat_key),
	.row_size = sizeof(struct row),
};
