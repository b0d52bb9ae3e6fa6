/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Not every hit at an entry starts a call: a function's head goes on into its part, and a loop may
 * begin at the first instruction. The code that leads there marks its task, and the entry takes the
 * mark in place of counting. If an interrupt's call takes it first, the count is still right.
 */
#pragma once

#include "bpf/lib/hit.h"

struct mark_key {
	u64 task, number;
};

/* Named so that --map-size leaves it alone: a mark that found no room would count a call twice. */
MAP(shared_marks, HASH, struct mark_key, u8, 16384);

static __always_inline bool hit_starts_call(const struct hit *hit)
{
	struct mark_key key;
	bool continues;

	if (!(hit->tag & (HIT_SETS_MARK | HIT_TAKES_MARK)))
		return true;
	key = (struct mark_key){ bpf_get_current_task(), hit->tag >> TAG_BITS & TAG_MASK };
	continues = hit->tag & HIT_TAKES_MARK && !bpf_map_delete_elem(&shared_marks, &key);
	if (hit->tag & HIT_SETS_MARK)
		map_store(&shared_marks, &key, &(u8){ 0 });
	return !continues && !(hit->tag & HIT_NO_CALL);
}
