/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tables and histograms whose keys are expressions, from the map `by_key` of bpf/trace.bpf.c. */
#pragma once

#include "bpf/lib/shared/trace.h"
#include "common/out/counts.h"
#include "common/run/programs.h"

struct aggregate {
	struct programs *programs;
	bool by_message, has_sum, is_hist;
	u32 rows, key_size;
	string_vec names; /* of the columns: keys and titles */
	struct column columns[EXPR_ITEMS_MAX + 1];
	struct counts counts;
};

/* Sets up the view. `keys` may be empty. */
int aggregate_prepare(struct aggregate *aggregate, struct job *job, const char *keys);
/* `other` is what found no room in the map. */
int aggregate_report(struct aggregate *aggregate, struct job *job, struct trace_count other);
void aggregate_free(struct aggregate *aggregate);
