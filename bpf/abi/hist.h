/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Log-linear histograms. A value becomes a fixed-point number of text units, so that the
 * powers of two of the text rows are bucket edges; each octave then splits into equal steps.
 */
#pragma once

#include "bpf/abi/types.h"

#define HIST_STEP_BITS 4
#define HIST_STEPS (1 << HIST_STEP_BITS)
#define HIST_OCTAVES 48
#define HIST_BUCKETS (HIST_OCTAVES * HIST_STEPS)

/* The unit that the kernel stores: a key pays only for the octaves that it uses. */
struct hist_octave {
	u64 counts[HIST_STEPS];
	u64 sum;
	u64 max;
	u64 on_edge; /* those of the first step that hist_is_on_edge() */
};

/* Starts each key of a histogram map; the tool's own key follows. */
struct hist_slot {
	u32 generation;
	u32 octave;
};

/* floor(log2(value)) without branches, which would multiply the verifier's work. */
static inline u64 log2_floor(u64 value)
{
	u64 log = 0;

	for (u64 shift = 32; shift; shift /= 2) {
		u64 above = -(value >> shift);

		OPAQUE(above); /* or the compiler turns it back into a branch */
		above = (above >> 63) * shift;
		value >>= above;
		log += above;
	}
	return log;
}

/* Enough fraction bits that distinct values stay distinct. */
static inline u32 hist_fraction_bits(u32 scale)
{
	return scale > 1024 ? 20 : scale > 1 ? 10 : 0;
}

static inline u32 hist_bucket(u64 value, u32 scale)
{
	u32 bits = hist_fraction_bits(scale);
	u64 fixed, shift;

	if (value >> (HIST_OCTAVES + HIST_STEP_BITS))
		return HIST_BUCKETS - 1;
	/* Twenty bits at once could overflow. */
	fixed = bits == 20 ? (value << 10) / scale * 1024 + ((value << 10) % scale << 10) / scale
			   : (value << bits) / scale;
	shift = log2_floor((fixed >> HIST_STEP_BITS) | 1);
	fixed = shift * HIST_STEPS + (fixed >> shift);
	return fixed < HIST_BUCKETS ? fixed : HIST_BUCKETS - 1;
}

/* Whether it is the very start of a text row. To Prometheus, that is the end of the row before. */
static inline bool hist_is_on_edge(u64 value, u32 scale)
{
	u64 units = value / scale;

	return !((value - units * scale) | (units & (units - 1)));
}
