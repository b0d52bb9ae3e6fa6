// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/query_options.h"

#include "common/base/error.h"

const char *const query_groupings[] = { "function", "process", "thread", "module", NULL };

int query_options_apply(struct query_options *options, struct view *view)
{
	struct stack_query *query = &options->query;

	if (!!query->callers + !!query->callees + query->call_tree > 1)
		return fail(EUSAGE, "choose one of --callers, --callees and --call-tree");
	if (query_function(query) && query->grouping)
		return fail(EUSAGE,
			    "--callers and --callees list functions, so take no --group-by");
	query->focus = options->focus.given ? &options->focus.compiled : NULL;
	query->ignore = options->ignore.given ? &options->ignore.compiled : NULL;
	view->query = query;
	view->style.by_thread |= query->grouping == GROUP_BY_THREAD;
	return 0;
}

bool query_options_want_table(const struct query_options *options, enum format format)
{
	const struct stack_query *query = &options->query;

	return query_function(query) || query->call_tree ||
	       (query->grouping &&
		(format == FORMAT_TEXT || format == FORMAT_JSON || format == FORMAT_CSV));
}

void query_options_free(struct query_options *options)
{
	opt_regex_free(&options->focus);
	opt_regex_free(&options->ignore);
	query_free(&options->query);
}
