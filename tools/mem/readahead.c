// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/loader/generation.h"
#include "tools/mem/lib/page_cache.h"

struct pages {
	u64 read, used, unused;
};

struct state {
	struct page_cache page_cache;
	struct cache_counts counts; /* since the start: a page may be used in a later interval */
};

BPF_IMAGE(readahead);

static const struct opt opts[] = { OPT_ALIAS('d', NULL, "duration"), {} };

static const struct column columns[] = { {} };
static const struct column page_columns[] = {
	COLUMN(struct pages, read, COL_UINT, "read_pages", "READ_PAGES", 10, LEVEL),
	COLUMN(struct pages, used, COL_UINT, "used_pages", "USED", 10, LEVEL),
	COLUMN(struct pages, unused, COL_UINT, "unused_pages", "UNUSED", 10, LEVEL),
	{},
};

static const struct example examples[] = {
	{ "-d 30", "how much of 30 seconds' reading was of use" },
	{ "-- ./query.sh", "the same for a command" },
	{},
};

static int configure(struct job *job)
{
	job->object.load_config.hist_scale = NS_PER_MS;
	return 0;
}

static int prepare(struct job *job)
{
	job->view.has_extra_table = true;
	return 0;
}

static int report(struct job *job)
{
	return generation_take_totals(&job->object, job->generation,
				      &((struct state *)job->state)->counts);
}

static int extra_table(struct job *job)
{
	const struct cache_counts *counts = &((struct state *)job->state)->counts;
	struct pages pages = { MAX((s64)counts->misses, (s64)counts->first_uses),
			       counts->first_uses };

	pages.unused = pages.read - pages.used;
	job_write_extra_table(job, page_columns, &pages, pages.read > 0, sizeof(pages));
	return 0;
}

static void describe(struct job *job, const void *key, void *row)
{
}

const struct tool readahead_tool = {
	.name = "readahead",
	.summary = "how soon pages that are read ahead are used, and how many never are",
	.cost = "runs for each read of a file and page fault on one, with a lookup for each page.",
	.subject = "first uses of pages that were read in",
	.if_empty =
		"pages that were cached before the trace do not count, nor do direct I/O and tmpfs",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &readahead_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(page_cache, struct state, page_cache)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .report = report,
		    .extra_table = extra_table },
	.describe = describe,
};
