/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A histogram in user space, and what can be worked out from it. */
#pragma once

#include "bpf/abi/hist.h"
#include "common/base/base.h"
#include "common/base/vec.h"

struct hist {
	u32 scale; /* values per unit of a text row */
	u64 count, sum, max;
	u64 counts[HIST_BUCKETS];
	u64 on_edge[HIST_OCTAVES];
};

void hist_merge_octave(struct hist *hist, u32 index, const struct hist_octave *octave);

/* A whole histogram is 6 KB, too much to keep for each of many thousand keys. */
struct hist_part {
	u32 index;
	struct hist_octave octave;
};

typedef VEC(struct hist_part) hist_parts;

/* Rebuilds the histogram from the parts, and frees them. */
void hist_assemble(struct hist *hist, u32 scale, hist_parts *parts);

/* Both have the same scale, unless the first is still all zero. */
void hist_merge(struct hist *hist, const struct hist *other);

/* The smallest value in a bucket; it holds those below the next bucket's. */
u64 hist_bucket_low(u32 bucket, u32 scale);
/* The text row of a bucket: row 0 is 0 and 1 units, row N starts at 2^N. */
u32 hist_bucket_row(u32 bucket, u32 scale);

/* How many of a bucket's values are exactly the start of its text row, if that is not row 0. */
u64 hist_count_on_edge(const struct hist *hist, u32 bucket);

/* The value that `permille` thousandths of the values do not exceed, to within 3.2%. */
u64 hist_percentile(const struct hist *hist, u32 permille);
