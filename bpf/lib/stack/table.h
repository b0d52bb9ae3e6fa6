/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The in-kernel unwinder's own part: finding a rule in a file's table. A build with
 * KERNEL_UNWIND=0 leaves this file out; docs/stacks.md says why one might.
 */
#pragma once

#include "bpf/lib/stack/capture.h"

#define ROW_BITS 21

/* User space fills these through mmap, and then publishes a file's share in shared_files. */
#define TABLE(name, value_type, entries)           \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__type(key, u32);                  \
		__type(value, value_type);         \
		__uint(max_entries, entries);      \
	} name SEC(".maps")

TABLE(shared_rows, struct unwind_row, 1 << ROW_BITS);
TABLE(shared_rules, struct unwind_rule, 1 << 17);

/* Sets `rule` for an offset in the file of `info`, whose first row is at offset 0. */
GLOBAL int search_table(u32 slot, u64 offset)
{
	struct capture *capture = capture_at(slot);
	const struct unwind_rule *rule;
	const struct unwind_row *row;
	u32 first, index;
	u64 count;

	if (!capture || !capture->info.nr_rows || offset >> 32)
		return 0;
	first = capture->info.first_row;
	count = capture->info.nr_rows;
#pragma nounroll
	for (int step = 0; step < ROW_BITS && count > 1; step++) {
		u64 half = count / 2, is_past;

		index = first + half;
		row = bpf_map_lookup_elem(&shared_rows, &index);
		if (!row)
			return 0;
		/* A branch here would double the verifier's work at each step. */
		is_past = offset - row->offset;
		barrier_var(is_past);
		is_past >>= 63;
		barrier_var(is_past);
		first += half & (is_past - 1);
		count -= half;
	}
	index = first;
	row = bpf_map_lookup_elem(&shared_rows, &index);
	if (!row)
		return 0;
	index = capture->info.first_rule + row->rule;
	rule = bpf_map_lookup_elem(&shared_rules, &index);
	if (rule)
		capture->rule = *rule;
	return 0;
}

/* Samples are far enough apart that each step of a search misses the CPU's caches. */
static __always_inline void find_rule(struct capture *capture, u32 slot, u64 offset)
{
	struct cached_rule *cached = &capture->cached_rules[hash_add(0, offset) % CACHED_RULES];

	if (cached->file != capture->mapping.file || cached->offset != offset) {
		search_table(slot, offset);
		*cached = (struct cached_rule){ capture->mapping.file, offset, capture->rule };
	}
	capture->rule = cached->rule;
}
