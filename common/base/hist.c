// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/hist.h"

static u64 fixed_point_low(u32 bucket)
{
	u32 octave = bucket / HIST_STEPS;

	return octave ? (u64)(HIST_STEPS + bucket % HIST_STEPS) << (octave - 1) : bucket;
}

u64 hist_bucket_low(u32 bucket, u32 scale)
{
	u32 bits = hist_fraction_bits(scale);

	return ((unsigned __int128)fixed_point_low(bucket) * scale + (1 << bits) - 1) >> bits;
}

u32 hist_bucket_row(u32 bucket, u32 scale)
{
	return log2_floor(fixed_point_low(bucket) >> hist_fraction_bits(scale));
}

/* Rows start with an octave, except in the first, where each bucket holds one value at most. */
u64 hist_count_on_edge(const struct hist *hist, u32 bucket)
{
	if (!hist_bucket_row(bucket, hist->scale) ||
	    !hist_is_on_edge(hist_bucket_low(bucket, hist->scale), hist->scale))
		return 0;
	return bucket < HIST_STEPS ? hist->counts[bucket] : hist->on_edge[bucket / HIST_STEPS];
}

void hist_merge_octave(struct hist *hist, u32 index, const struct hist_octave *octave)
{
	for (u32 step = 0; step < HIST_STEPS; step++) {
		u32 bucket = index * HIST_STEPS + step;

		if (!octave->counts[step])
			continue;
		hist->counts[bucket] += octave->counts[step];
		hist->count += octave->counts[step];
		/* Two CPUs can race to raise an octave's maximum. */
		hist->max = MAX(hist->max, hist_bucket_low(bucket, hist->scale));
	}
	hist->on_edge[index] += octave->on_edge;
	hist->sum += octave->sum;
	hist->max = MAX(hist->max, octave->max);
}

u64 hist_percentile(const struct hist *hist, u32 permille)
{
	u64 rank = ((unsigned __int128)hist->count * permille + 999) / 1000, seen = 0;

	if (rank >= hist->count)
		return hist->max;
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++) {
		seen += hist->counts[bucket];
		if (seen && seen >= rank) {
			u64 low = hist_bucket_low(bucket, hist->scale);
			u64 high = hist_bucket_low(bucket + 1, hist->scale);

			return MIN(low + (high - low) / 2, hist->max);
		}
	}
	return hist->max;
}

void hist_assemble(struct hist *hist, u32 scale, hist_parts *parts)
{
	*hist = (struct hist){ .scale = scale };
	vec_for_each(part, parts)
		hist_merge_octave(hist, part->index, &part->octave);
	vec_free(parts);
}

void hist_merge(struct hist *hist, const struct hist *other)
{
	hist->scale = other->scale;
	hist->count += other->count;
	hist->sum += other->sum;
	hist->max = MAX(hist->max, other->max);
	for (u32 bucket = 0; bucket < HIST_BUCKETS; bucket++)
		hist->counts[bucket] += other->counts[bucket];
	for (u32 octave = 0; octave < HIST_OCTAVES; octave++)
		hist->on_edge[octave] += other->on_edge[octave];
}
