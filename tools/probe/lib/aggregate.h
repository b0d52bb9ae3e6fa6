/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tables and histograms whose keys are expressions, from the maps of bpf/probe/trace.bpf.c. */
#pragma once

#include "bpf/abi/trace.h"
#include "common/record/cell.h"
#include "tools/probe/lib/programs.h"

/* The count, the measures, the keys, and `sum` for the last of several sums. */
#define AGGREGATE_COLUMNS_MAX (1 + EXPR_MEASURES_MAX + EXPR_ITEMS_MAX + 1)

struct aggregate_row {
	u64 count;
	struct cell statistics[EXPR_MEASURES_MAX];
	struct cell keys[EXPR_ITEMS_MAX], of; /* that is a histogram's expression */
};

struct trace_aggregate {
	/* The user's. */
	const char *count_by, *lists[MEASURE_KINDS];
	bool by_message, user_stack, kernel_stack;
	u32 rows;

	struct programs *programs;
	struct trace_config *config;
	u32 key_size, nr_keys;
	struct buf keys;     /* those of count_by that are expressions */
	string_vec measures; /* their expressions, in the config's order */
	string_vec names;    /* of the columns: keys and titles */
	struct column table_columns[AGGREGATE_COLUMNS_MAX + 1], hist_columns[EXPR_ITEMS_MAX + 2];
	/* The last report's table, and what its cells point into. */
	VEC(struct aggregate_row) table;
	struct dict groups;
};

/* Fills in the config, and sets up the view unless there is nothing to summarise. */
int trace_aggregate_prepare(struct trace_aggregate *aggregate, struct job *job);
/* `other` is what found no room in the map. */
int trace_aggregate_report(struct trace_aggregate *aggregate, struct job *job,
			   const struct trace_count *other);
/* The table, if it follows histograms. */
void trace_aggregate_extra_table(struct trace_aggregate *aggregate, struct job *job);
void trace_aggregate_free(struct trace_aggregate *aggregate);

static inline size_t trace_count_size(const struct trace_config *config)
{
	return offsetof(struct trace_count, statistics) +
	       config->nr_statistics * sizeof(struct trace_statistic);
}
