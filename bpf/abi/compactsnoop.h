/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/stack.h"

struct compactsnoop_config {
	u32 end_arguments; /* of mm_compaction_end: the last two are the mode and the result */
};

struct compaction_event {
	struct event_header header;
	struct stack_owner owner;
	u64 latency;
	u64 min, low, high, free; /* the zone's watermarks and free pages, at the end */
	s32 node, order;
	u32 result, sync;
	char zone[16];
};
