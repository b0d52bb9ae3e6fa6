// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/mem/page_cache.h"
#include "bpf/mem/process_key.h"

TABLE_BY_KEY(struct process_key, struct cache_counts)

static __always_inline struct cache_counts *current_counts(void)
{
	struct process_key key = current_process_key();

	return table_entry(&key);
}
