/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* A row of any table that is made from stacks. */
#pragma once

#include "common/out/output.h"
#include "common/profile/profile.h"

struct share {
	u64 self, total;
	u64 shown_self, shown_total;
	double self_percent, total_percent;
};

struct share_row {
	const char *function, *module, *unit;
	struct share now, before;
	double self_change, total_change;
	double function_percent; /* of the function that this one calls, or is called by */
	u64 pid, tid, depth;
	const char *indented;
	size_t last_path; /* so that recursion counts once in the total */
};

/* Fills in what follows from the values. */
void share_derive(struct share_row *row, const u64 totals[SIDES], enum unit unit);

void call_tree_write(struct profile *profile, struct output *output, const struct view *view);
