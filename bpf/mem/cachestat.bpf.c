// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/mem/page_cache.h"

TOTALS(struct cache_counts)

static __always_inline struct cache_counts *current_counts(void)
{
	return totals();
}
