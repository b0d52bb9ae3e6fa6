// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <math.h>
#include <stdio.h>

#include "bpf/abi/stat.h"
#include "common/loader/generation.h"
#include "common/record/cell.h"
#include "tools/cpu/lib/slice_counters.h"

#define DEFAULT_EVENTS                                                                         \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
	"branch-misses,cache-references,cache-misses"

struct state {
	struct slice_counters counters;
	const char *events;
};

struct row {
	const char *event, *metric_unit;
	bool supported;
	u64 count, span;
	double metric, counted_percent;
	char count_text[32], remark[64];
};

/* A count means most as a share of another. Without that other, it is given per second on a CPU. */
static const struct ratio {
	const char *event, *of;
	double factor;
	const char *unit, *words;
} ratios[] = {
	{ "instructions", "cycles", 1, "per_cycle", " per cycle" },
	{ "branch-misses", "branches", 100, "percent", "% of branches" },
	{ "cache-misses", "cache-references", 100, "percent", "% of references" },
	{ "stalled-cycles-frontend", "cycles", 100, "percent", "% of cycles" },
	{ "stalled-cycles-backend", "cycles", 100, "percent", "% of cycles" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "percent", "% of loads" },
	{ "LLC-load-misses", "LLC-loads", 100, "percent", "% of loads" },
	{ "dTLB-load-misses", "dTLB-loads", 100, "percent", "% of loads" },
};

BPF_IMAGE(stat);

static const struct opt opts[] = {
	OPT_LIST('e', "event", "LIST", struct state, events,
		 "these events, by perf's names, in place of the usual ten"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, count_text, COL_CHARS, NULL, "COUNT", 18),
	COLUMN(struct row, event, COL_STRING, "event", "EVENT", -23),
	COLUMN(struct row, remark, COL_CHARS, NULL, "", 0),
	COLUMN(struct row, supported, COL_BOOL, "supported", NULL, 0),
	COLUMN(struct row, count, COL_UINT, "count", NULL, 0, SUM),
	COLUMN(struct row, counted_percent, COL_REAL, "counted_percent", NULL, 0, LEVEL),
	COLUMN(struct row, metric, COL_REAL, "metric", NULL, 0, LEVEL),
	COLUMN(struct row, metric_unit, COL_STRING, "metric_unit", NULL, 0),
	COLUMN(struct row, span, COL_UINT, "duration_ns", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "-- make -j8", "the counts of a build" },
	{ "--comm nginx 1", "of every task with this name, each second" },
	{ "-e cycles,instructions --uid postgres --duration 10",
	  "a user's instructions per cycle" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	return slice_counters_choose(&state->counters,
				     state->events ? state->events : DEFAULT_EVENTS);
}

static const struct counted *find_counted(const struct slice_counters *counters,
					  const struct stat_counts *counts, const char *event)
{
	for (size_t i = 0; i < counters->nr_kinds; i++)
		if (counters->config.sources[i] && streq(counters->kinds[i]->name, event))
			return &counts->of[i];
	return NULL;
}

static void set_metric(struct row *row, double factor, u64 divisor, const char *unit,
		       const char *words)
{
	row->metric_unit = unit;
	if (row->count == UNKNOWN || divisor == UNKNOWN || !divisor)
		return;
	row->metric = factor * (double)row->count / (double)divisor;
	snprintf(row->remark, sizeof(row->remark), "%.*f%s", row->metric < 1000 ? 2 : 0,
		 row->metric, words);
}

static void derive_metric(struct row *row, const struct slice_counters *counters,
			  const struct stat_counts *counts, size_t index)
{
	u64 cpu_ns = counts->of[index].wanted_ns;

	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		const struct counted *whole = find_counted(counters, counts, ratio->of);

		if (whole && streq(ratio->event, row->event)) {
			set_metric(row, ratio->factor, counted_estimate(whole), ratio->unit,
				   ratio->words);
			return;
		}
	}
	if (perf_is_clock(counters->kinds[index]))
		set_metric(row, 1, row->span, "cpus", " CPUs in use");
	else if (streq(row->event, "cycles"))
		set_metric(row, 1, cpu_ns, "ghz", " GHz");
	else
		set_metric(row, NS_PER_SEC, cpu_ns, "per_cpu_second", " per CPU second");
}

static void describe_count(struct row *row, bool is_time)
{
	size_t used = strlen(row->remark);

	if (row->count == UNKNOWN)
		snprintf(row->count_text, sizeof(row->count_text), "not %s",
			 row->supported ? "counted" : "supported");
	else if (is_time)
		snprintf(row->count_text, sizeof(row->count_text), "%.2f ms",
			 (double)row->count / NS_PER_MS);
	else
		snprintf(row->count_text, sizeof(row->count_text), "%llu", row->count);
	if (row->count != UNKNOWN && row->counted_percent < 100)
		snprintf(row->remark + used, sizeof(row->remark) - used,
			 " (scaled from %.2f%% of the time)", row->counted_percent);
}

static void add_row(struct job *job, const struct stat_counts *counts, size_t index)
{
	const struct slice_counters *counters = PART_STATE(job, slice_counters);
	struct row row = { .event = counters->kinds[index]->name,
			   .supported = counters->config.sources[index] != COUNTER_ABSENT,
			   .count = UNKNOWN,
			   .span = job->span_ns,
			   .metric = NAN,
			   .counted_percent = NAN };

	if (row.supported) {
		row.count = counted_estimate(&counts->of[index]);
		row.counted_percent = counted_percent(&counts->of[index]);
		derive_metric(&row, counters, counts, index);
	}
	if (row.supported && row.count == UNKNOWN)
		job_note(
			job,
			"%s got no counter: ask for fewer events, or free the one that kernel.nmi_watchdog holds",
			row.event);
	describe_count(&row, perf_is_clock(counters->kinds[index]));
	job_add_row(job, &row, counters->nr_kinds - index);
}

static int report(struct job *job)
{
	const struct slice_counters *counters = PART_STATE(job, slice_counters);
	struct stat_counts counts = {};
	int err = generation_take_totals(&job->object, job->generation, &counts);
	bool any_supported = false, any_ran = false;

	for (size_t i = 0; i < counters->nr_kinds; i++) {
		counts.of[i] = slice_counters_result(counters, i, counts.of[i]);
		any_supported |= counters->config.sources[i] != COUNTER_ABSENT;
		any_ran |= counts.of[i].wanted_ns > 0;
	}
	for (size_t i = 0; (any_ran || !any_supported) && i < counters->nr_kinds; i++)
		add_row(job, &counts, i);
	return err;
}

const struct tool stat_tool = {
	.name = "stat",
	.summary = "CPU time, switches, faults and hardware counters, as in perf stat",
	.cost = "runs on every context switch, and reads each counter if either task is in scope.",
	.subject = "running tasks",
	.if_empty = "nothing was on a CPU: offcputime shows where threads wait",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &stat_image,
	.opts = opts,
	.columns = columns,
	.count_key = "", /* what it loses are on-CPU slices, of any length */
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(slice_counters, struct state, counters)),
	.stages = { .prepare = prepare, .report = report },
	.row_size = sizeof(struct row),
};
