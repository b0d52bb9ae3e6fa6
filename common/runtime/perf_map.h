/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A JIT's /tmp/perf-PID.map: lines of "START SIZE NAME". Where they overlap, the newest wins. */
#pragma once

#include "common/base/buf.h"
#include "common/base/vec.h"

#define PERF_MAP_SIZE_MAX (256 << 20)

/* A zeroed one is empty. */
struct perf_map {
	VEC(struct perf_map_entry) entries;
	VEC(struct perf_map_run) runs; /* indexes of the entries, from the oldest */
	struct buf names;
	/* How far the file has been read, and how to know it again. */
	u64 offset, size, inode, mtime_ns, checksum;
	bool too_large;
};

/*
 * Reads what the file has gained, or all of it if it was rewritten. Malformed lines are skipped,
 * and so is a last one without a newline until the file `is_complete`. False past a limit.
 */
bool perf_map_read(struct perf_map *map, int fd, bool is_complete);
/* NULL if no entry covers the address. */
const char *perf_map_find(const struct perf_map *map, u64 address);
/* Leaves it empty. */
void perf_map_free(struct perf_map *map);
