/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Finds what some functions call, by decoding their code, nearest callees first. */
#pragma once

#include "common/probes/attach_point.h"

struct callees {
	/* The caller sets these, and zeroes the rest. */
	u32 depth, limit;
	const string_vec *excluded; /* globs; nor is anything found by way of those */

	struct dict names;	 /* symbols, without a clone's suffixes */
	struct dict imports;	 /* the functions of other files that are called */
	u32 unnamed;		 /* callees that have no symbol */
	u32 cut_at;		 /* the depth at which the limit was reached, or 0 */
	bool calls_by_pointer;	 /* in a file */
	bool code_is_unreadable; /* of the kernel, so the names are a guess */
};

/* Of all the attach points so far, which are functions of the kernel, or of files. */
void callees_find(struct callees *callees, struct attach_points *points);
bool callees_exclude(const struct callees *callees, const char *name);
void callees_free(struct callees *callees);
