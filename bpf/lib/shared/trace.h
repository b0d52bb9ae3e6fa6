/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/expr.h"

/* Older kernels limit a key to 512 bytes. */
#define TRACE_KEY_SIZE_MAX 512
/* So that the CPUs of a large machine do not all count in one place. */
#define TRACE_SHARDS 8

enum trace_mode {
	TRACE_EVENTS,
	TRACE_COUNTS,
	TRACE_HISTS
};

struct trace_config {
	u32 mode;
	u32 key_data_size;
	bool has_sum;
};

/* By target. */
struct trace_plan {
	u32 first_op;
	u16 data_size;
	bool on_return;
};

struct trace_count {
	u64 count, sum;
};

struct trace_totals {
	u64 unreadable_conditions, unreadable_measures, outlying_measures;
	struct trace_count other;
};
