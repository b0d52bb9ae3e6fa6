/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/mem/page_cache.h. */
#pragma once

#include "bpf/abi/page_cache.h"
#include "common/run/tool.h"

struct page_cache {
	bool by_syscalls;
};

DECLARE_PART(page_cache, struct page_cache);

struct cache_use {
	struct cache_counts counts;
	double hit_percent;
	char ratio[16];
};

/* Makes an interval's counts fit to show, and adds their ratio. Returns the row's weight. */
u64 cache_use_settle(struct cache_use *use);

#define CACHE_USE_COLUMNS(row, use)                                                      \
	COLUMN(row, use.counts.hits, COL_UINT, "hits", "HITS", 8, SUM),                  \
		COLUMN(row, use.counts.misses, COL_UINT, "misses", "MISSES", 8, SUM),    \
		COLUMN(row, use.counts.dirtied, COL_UINT, "dirties", "DIRTIES", 8, SUM), \
		COLUMN(row, use.ratio, COL_CHARS, NULL, "HITRATIO", 8),                  \
		COLUMN(row, use.hit_percent, COL_REAL, "hit_percent", NULL, 0, LEVEL)

#define PAGE_CACHE_COST \
	"runs for each read of a file, page fault on one, and folio that is added or dirtied."
#define PAGE_CACHE_IF_EMPTY "direct I/O, tmpfs and pages that are already mapped do not count"
