// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <math.h>
#include <stdio.h>

#include "bpf/cachestat.h"
#include "common/run/tool.h"
#include "common/sys/counters.h"
#include "common/trace/file_calls.h"
#include "common/trace/generation.h"

struct state {
	bool clock, by_syscalls;
};

struct row {
	struct cache_counts counts;
	double hit_percent;
	char ratio[16];
	u64 buffers, cached;
};

BPF_IMAGE(cachestat);

static const struct opt opts[] = {
	OPT_FLAG('T', "timestamp", struct state, clock, "add the time of day"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, cached, COL_REPORT_CLOCK, NULL, "TIME", -8,
	       SHOWN_IF(struct state, clock)),
	COLUMN(struct row, counts.hits, COL_UINT, "hits", "HITS", 8, SUM),
	COLUMN(struct row, counts.misses, COL_UINT, "misses", "MISSES", 8, SUM),
	COLUMN(struct row, counts.dirtied, COL_UINT, "dirties", "DIRTIES", 8, SUM),
	COLUMN(struct row, ratio, COL_CHARS, NULL, "HITRATIO", 8),
	COLUMN(struct row, hit_percent, COL_REAL, "hit_percent", NULL, 0, LEVEL),
	COLUMN(struct row, buffers, COL_UINT, "buffers_bytes", "BUFFERS_MB", 12, LEVEL,
	       SCALED(1 << 20, 0)),
	COLUMN(struct row, cached, COL_UINT, "cached_bytes", "CACHED_MB", 10, LEVEL,
	       SCALED(1 << 20, 0)),
	{},
};

static const struct example examples[] = {
	{ "", "the whole host's, each second" },
	{ "-T --unit postgresql 10", "a service's, every 10 seconds" },
	{},
};

static int prepare(struct job *job)
{
	job->view.running = true;
	job_default_interval(job, NS_PER_SEC);
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	job_skip_self(job);
	probe_enable_available(&job->probe, "dirtied_", job_kernel(job));
	state->by_syscalls = !kernel_has_tracepoint(job_kernel(job), "mm_filemap_get_pages");
	if (state->by_syscalls) {
		probe_enable(&job->probe, "read_returned", true);
		probe_drop_task_state(&job->probe, "reading");
	} else {
		probe_enable_available(&job->probe, "used_by_", job_kernel(job));
	}
	return probe_select_file_calls(&job->probe, FILE_READS);
}

static int begin(struct job *job)
{
	const struct state *state = job->state;

	if (state->by_syscalls)
		job_note(
			job,
			"this kernel has no tracepoint for hits, so they come from system calls: hits by mapped files, io_uring and nfsd are left out");
	return 0;
}

static u64 not_below_zero(u64 count)
{
	return (s64)count < 0 ? 0 : count;
}

static int report(struct job *job)
{
	char *memory = read_text("/proc/meminfo");
	struct row row = { .buffers = counter_named(memory, "Buffers:") << 10,
			   .cached = counter_named(memory, "Cached:") << 10,
			   .hit_percent = NAN,
			   .ratio = "-" };
	struct cache_counts *counts = &row.counts;
	int err = generation_take_totals(&job->probe, job->generation, counts);

	free(memory);
	counts->hits = not_below_zero(counts->hits);
	counts->misses = not_below_zero(counts->misses);
	if (counts->hits + counts->misses) {
		row.hit_percent =
			100 * (double)counts->hits / (double)(counts->hits + counts->misses);
		snprintf(row.ratio, sizeof(row.ratio), "%.2f%%", row.hit_percent);
	}
	job_add_row(job, &row, counts->hits + counts->misses + counts->dirtied);
	return err;
}

const struct tool cachestat_tool = {
	.name = "cachestat",
	.summary = "page cache hits, misses and dirtied pages",
	.cost = "runs for each read of a file, page fault on one, and folio that is added or dirtied.",
	.subject = "uses of the page cache",
	.if_empty = "direct I/O, tmpfs and pages that are already mapped do not count",
	.examples = examples,
	.shape = &table_shape,
	.bpf = &cachestat_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .begin = begin, .report = report },
	.row_size = sizeof(struct row),
};
