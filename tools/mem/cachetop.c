// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/process_key.h"
#include "tools/mem/lib/page_cache.h"

struct state {
	struct page_cache page_cache;
	u32 sort;
};

struct row {
	struct process_key key;
	struct cache_use use;
};

BPF_IMAGE(cachetop);

static const char *const orders[] = { "all", "hits", "misses", "dirties", NULL };

static const struct opt opts[] = {
	OPT_CHOICE('s', "sort", "ORDER", struct state, sort, orders,
		   "by all (their sum), hits, misses or dirties"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, key.pid, COL_UINT, "pid", "PID", -7),
	COLUMN(struct row, key.uid, COL_UINT, "uid", "UID", -6),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "CMD", -16),
	CACHE_USE_COLUMNS(struct row, use),
	{},
};

static const struct example examples[] = {
	{ "", "the processes that use the page cache most, each second" },
	{ "-C -s misses 5", "those that miss most, scrolling" },
	{},
};

static u64 tabulate(struct job *job, const void *key, const void *value, void *described)
{
	struct row *row = described;
	const struct cache_counts *counts = &row->use.counts;
	u64 all;

	row->key = *(const struct process_key *)key;
	row->use.counts = *(const struct cache_counts *)value;
	all = cache_use_settle(&row->use);
	return (u64[]){ all, counts->hits, counts->misses,
			counts->dirtied }[((struct state *)job->state)->sort];
}

const struct tool cachetop_tool = {
	.name = "cachetop",
	.summary = "page cache hits, misses and dirtied pages, by process",
	.cost = PAGE_CACHE_COST,
	.subject = "uses of the page cache",
	.if_empty = PAGE_CACHE_IF_EMPTY,
	.examples = examples,
	.shape = &top_shape,
	.bpf = &cachetop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.parts = PARTS(PART(page_cache, struct state, page_cache)),
	.tabulate = tabulate,
	.key_size = sizeof(struct process_key),
	.row_size = sizeof(struct row),
};
