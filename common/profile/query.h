/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the user asks of stacks, live or saved: which to keep, and how to group or relate them. */
#pragma once

#include <regex.h>

#include "common/base/dict.h"
#include "common/profile/flat.h"

enum grouping {
	GROUP_BY_FUNCTION,
	GROUP_BY_PROCESS,
	GROUP_BY_THREAD,
	GROUP_BY_MODULE,
};

struct stack_query {
	const regex_t *focus, *ignore; /* NULL unless asked for */
	const char *callers, *callees;
	bool call_tree;
	enum grouping grouping;

	/* What it has met, for the notes. */
	u64 offered, kept; /* the stacks' values */
	bool has_function, has_neighbour;
	string_vec similar; /* a few names that contain the function's */

	struct dict matches; /* by name, as a regex is slow */
	struct flat flat;
	frame_vec frames;
	struct buf label;
};

/* Applies --focus and --ignore. A NULL query keeps all. */
bool query_keeps(struct stack_query *query, const struct view *view, const struct stack *stack);
/* The stack under its process or thread, or with modules for frames. It lasts until the next call.
 */
struct stack query_regroup(struct stack_query *query, const struct stack *stack);
/* The same for a stack whose frames are the function's callers, or callees, in this one. */
struct stack query_neighbours(struct stack_query *query, const struct stack *stack,
			      bool *has_function);
/* Adds what was left out, and why a result is empty. */
void query_explain(const struct stack_query *query, enum unit unit, string_vec *notes);
void query_free(struct stack_query *query);

static inline bool query_filters(const struct stack_query *query)
{
	return query && (query->focus || query->ignore);
}

/* Whose callers or callees are asked for, or NULL. */
static inline const char *query_function(const struct stack_query *query)
{
	return query ? query->callers ?: query->callees : NULL;
}
