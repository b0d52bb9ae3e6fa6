/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Counting perf events by task: see bpf/cpu/slice_counters.h. */
#pragma once

#include "bpf/abi/types.h"

#define COUNTERS_MAX 16

enum counter_source {
	COUNTER_ABSENT,
	COUNTER_CLOCK, /* the on-CPU slice's length */
	/* perf's own event fires after the tracepoint, so it would go to the next task */
	COUNTER_SWITCHES,
	COUNTER_PERF,
};

struct slice_config {
	u8 sources[COUNTERS_MAX];
	/* the kernel gives these programs a count, but not how long it was counting */
	bool untimed;
};

struct counted {
	u64 count;
	u64 wanted_ns, counted_ns; /* these differ when events share a hardware counter */
};
