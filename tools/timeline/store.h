/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The latest records of one job, within a number of bytes. */
#pragma once

#include "common/base/dict.h"
#include "common/record/schema.h"

struct kept_record {
	struct kept_record *next;
	struct record *record;
	size_t bytes;
	const struct frame *frames[];
};

/* Set `limit` in a zeroed one. */
struct store {
	size_t limit, bytes;
	struct kept_record *oldest, *newest;
	struct dict frames; /* that its stacks share */
	bool held; /* it drops the newest, not the oldest, and has half as much room again */
	u64 dropped_until; /* the time of the latest that it has dropped as old, or 0 */
	u64 refused_since; /* and of the first that it has dropped as new */
	u64 gap_until;	   /* the release after that, or 0 while it is held */
};

void store_add(struct store *store, const struct view *view, const struct record *record);
void store_drop_before(struct store *store, u64 time);
void store_hold(struct store *store);
void store_release(struct store *store, u64 now);
void store_free(struct store *store);

#define store_for_each(kept, store) \
	for (const struct kept_record *(kept) = (store)->oldest; (kept); (kept) = (kept)->next)
