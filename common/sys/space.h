/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* statfs() for a loop that must not hang. A child process makes the calls, as a mount may be dead.
 */
#pragma once

#include "common/base/base.h"

#define SPACE_PLACES_MAX 4

/* As df counts: what is reserved for root is neither used nor free. */
struct space {
	int error; /* an errno: ETIMEDOUT for no answer, ECANCELED if it was not asked */
	u64 size_bytes, used_bytes, free_bytes;
	u64 inodes, free_inodes;
};

struct space_query {
	/* Mounts of one filesystem, as some may be covered by others. */
	struct {
		char *path;
		u32 mount_id;
	} places[SPACE_PLACES_MAX];
	u32 nr_places;
	struct space answer;
};

/* Asks in order. It waits a second for each, and gives up after three that do not answer. */
void space_ask(struct space_query *const *queries, size_t count);
