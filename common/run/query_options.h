/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The options that report and the stack tools share: filters, and tables made from stacks. */
#pragma once

#include "common/cli/opt.h"
#include "common/out/output.h"
#include "common/profile/query.h"

struct query_options {
	struct opt_regex focus, ignore;
	struct stack_query query;
};

extern const char *const query_groupings[];

/* For a struct whose member `asked` is a struct query_options. */
#define OPTS_QUERY(type)                                                                           \
	OPT_REGEX(0, "focus", type, asked.focus, "only stacks with a frame that matches"),         \
		OPT_REGEX(0, "ignore", type, asked.ignore, "no stacks with a frame that matches"), \
		OPT_TEXT(0, "callers", "FUNCTION", type, asked.query.callers,                      \
			 "a table of the functions that call this one"),                           \
		OPT_TEXT(0, "callees", "FUNCTION", type, asked.query.callees,                      \
			 "a table of the functions that this one calls"),                          \
		OPT_FLAG(0, "call-tree", type, asked.query.call_tree,                              \
			 "a tree of calls, from the root"),                                        \
		OPT_CHOICE(0, "group-by", "WHAT", type, asked.query.grouping, query_groupings,     \
			   "sum by function, process, thread or module")

/* Checks the options, and gives the view its query. */
int query_options_apply(struct query_options *options, struct view *view);
/* Whether they ask for a table in place of stacks. */
bool query_options_want_table(const struct query_options *options, enum format format);
void query_options_free(struct query_options *options);
