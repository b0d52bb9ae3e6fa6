/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Histograms, plain and by key. The loader reads one generation while the other fills. */
#pragma once

#include "bpf/lib/base.h"
#include "bpf/abi/hist.h"

/* The plain histogram; in a run by key, the [other] row for what did not fit. */
MAP(hist_plain, PERCPU_ARRAY, u32, struct hist_octave, 2 * HIST_OCTAVES);

static const struct hist_octave hist_empty_octave;

static __always_inline void hist_octave_add(struct hist_octave *octave, u32 bucket, u64 value)
{
	__sync_fetch_and_add(&octave->counts[bucket % HIST_STEPS], 1);
	__sync_fetch_and_add(&octave->sum, value);
	if (value > octave->max)
		octave->max = value;
	if (!(bucket % HIST_STEPS) && hist_is_on_edge(value, load_config.hist_scale))
		__sync_fetch_and_add(&octave->on_edge, 1);
}

GLOBAL int hist_add(u64 value)
{
	u32 bucket = hist_bucket(value, load_config.hist_scale);
	u32 index = window.generation * HIST_OCTAVES + bucket / HIST_STEPS;
	struct hist_octave *octave = bpf_map_lookup_elem(&hist_plain, &index);

	if (octave)
		hist_octave_add(octave, bucket, value);
	return 0;
}

/* Defines hist_add_keyed(key, value). The key's size is a multiple of 8, with no holes. */
#define HIST_BY_KEY(key_type)                                                                   \
	struct hist_key {                                                                       \
		struct hist_slot slot;                                                          \
		key_type key;                                                                   \
	};                                                                                      \
	GROWING_MAP(hist_keyed, struct hist_key, struct hist_octave, 131072);                   \
                                                                                                \
	static __always_inline void hist_add_keyed(const key_type *key, u64 value)              \
	{                                                                                       \
		u32 bucket = hist_bucket(value, load_config.hist_scale);                        \
		struct hist_key full = { { window.generation, bucket / HIST_STEPS }, *key };    \
		struct hist_octave *octave = map_entry(&hist_keyed, &full, &hist_empty_octave); \
                                                                                                \
		if (octave)                                                                     \
			hist_octave_add(octave, bucket, value);                                 \
		else                                                                            \
			hist_add(value);                                                        \
	}
