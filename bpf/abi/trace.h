/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/expr.h"

/* Older kernels limit a key to 512 bytes. */
#define TRACE_KEY_SIZE_MAX 512
/* So that the CPUs of a large machine do not all count in one place. */
#define TRACE_SHARDS 8

enum measure_kind {
	MEASURE_SUM,
	MEASURE_MIN,
	MEASURE_MAX,
	MEASURE_MEAN,
	MEASURE_HIST,
	MEASURE_KINDS
};

struct trace_config {
	u32 key_data_size;		/* it ends in a struct trace_stacks, if there are any */
	u32 nr_statistics, nr_measures; /* the rest are histograms */
	u8 kinds[EXPR_MEASURES_MAX];
	bool summarises, has_table, has_extremes;
};

struct trace_stacks {
	u64 user, kernel;
};

SHARED bool measure_is_extreme(u32 kind)
{
	return kind == MEASURE_MIN || kind == MEASURE_MAX;
}

/* Both extremes are kept as an unsigned maximum, which can start at 0. This is its own inverse. */
SHARED u64 measure_order(u32 kind, u64 value)
{
	return value ^ (kind == MEASURE_MAX ? 1ULL << 63 : kind == MEASURE_MIN ? ~0ULL >> 1 : 0);
}

/* By attach point. */
struct trace_plan {
	u32 first_op;
	u16 data_size;
	bool on_return;
	struct kept_arguments kept;
};

struct trace_statistic {
	u64 value, count;
};

/* A map has only the statistics that are in use. */
struct trace_count {
	u64 count;
	struct trace_statistic statistics[EXPR_MEASURES_MAX];
};

struct trace_totals {
	u64 unreadable_conditions, unreadable_measures, outlying_measures, unplaced_measures,
		doubtful_signs;
	struct trace_count other;
};
