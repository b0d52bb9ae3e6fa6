// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/generation.h"
#include "common/sys/counters.h"
#include "tools/mem/lib/page_cache.h"

struct state {
	struct page_cache page_cache;
	bool clock;
};

struct row {
	struct cache_use use;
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
	CACHE_USE_COLUMNS(struct row, use),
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

static int report(struct job *job)
{
	char *memory = file_read_text("/proc/meminfo");
	struct row row = { .buffers = counter_named(memory, "Buffers:") << 10,
			   .cached = counter_named(memory, "Cached:") << 10 };
	int err = generation_take_totals(&job->object, job->generation, &row.use.counts);

	free(memory);
	job_add_row(job, &row, cache_use_settle(&row.use));
	return err;
}

const struct tool cachestat_tool = {
	.name = "cachestat",
	.summary = "page cache hits, misses and dirtied pages",
	.cost = PAGE_CACHE_COST,
	.subject = "uses of the page cache",
	.if_empty = PAGE_CACHE_IF_EMPTY,
	.examples = examples,
	.shape = &table_shape,
	.bpf = &cachestat_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(page_cache, struct state, page_cache)),
	.stages = { .prepare = prepare, .report = report },
	.row_size = sizeof(struct row),
};
