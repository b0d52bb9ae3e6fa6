// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/hottest.h"

#include <math.h>

#include "common/out/share.h"
#include "common/profile/query.h"

struct hottest {
	struct profile profile;
	struct dict tasks;  /* of struct share_row */
	struct dict names;  /* the tasks' */
	u64 totals[SIDES];  /* of all stacks */
	u64 function_total; /* of those with the function whose neighbours are listed */
};

typedef VEC(struct share_row) row_vec;

#define FIELD(member, type, key, title, width) \
	COLUMN(struct share_row, member, type, key, title, width)
#define UNIT FIELD(unit, COL_STRING, "unit", NULL, 0)
#define MODULE FIELD(module, COL_STRING, "module", "MODULE", -20)

/* Whom a row is about. */
#define FUNCTION UNIT, MODULE, FIELD(function, COL_STRING, "function", "FUNCTION", 0)
#define CALL                                                      \
	UNIT, FIELD(module, COL_STRING, "module", NULL, 0),       \
		FIELD(depth, COL_UINT, "depth", NULL, 0),         \
		FIELD(function, COL_STRING, "function", NULL, 0), \
		FIELD(indented, COL_STRING, NULL, "FUNCTION", 0)
#define WHOLE_MODULE UNIT, FIELD(function, COL_STRING, "module", "MODULE", 0)
#define PID UNIT, FIELD(pid, COL_UINT, "pid", "PID", 7)
#define COMM FIELD(function, COL_STRING, "comm", "COMM", 0)

#define SHARES(suffix)                                                            \
	FIELD(now.self_percent, COL_REAL, "self_percent", "SELF%", 7),            \
		FIELD(now.total_percent, COL_REAL, "total_percent", "TOTAL%", 7), \
		FIELD(now.shown_self, COL_UINT, NULL, "SELF" suffix, 10),         \
		FIELD(now.shown_total, COL_UINT, NULL, "TOTAL" suffix, 10),       \
		FIELD(now.self, COL_UINT, "self", NULL, 0),                       \
		FIELD(now.total, COL_UINT, "total", NULL, 0)
#define SHARES_COMPARED                                                                    \
	FIELD(self_change, COL_REAL, "self_percent_change", "CHANGE", 7),                  \
		FIELD(before.self_percent, COL_REAL, "self_percent_before", "BEFORE%", 7), \
		FIELD(now.self_percent, COL_REAL, "self_percent", "AFTER%", 7),            \
		FIELD(total_change, COL_REAL, "total_percent_change", "TOTAL-CHANGE", 12), \
		FIELD(before.self, COL_UINT, "self_before", NULL, 0),                      \
		FIELD(before.total, COL_UINT, "total_before", NULL, 0),                    \
		FIELD(now.self, COL_UINT, "self", NULL, 0),                                \
		FIELD(now.total, COL_UINT, "total", NULL, 0)
#define TOTALS(suffix)                                                      \
	FIELD(now.total_percent, COL_REAL, "total_percent", "TOTAL%", 7),   \
		FIELD(now.shown_total, COL_UINT, NULL, "TOTAL" suffix, 10), \
		FIELD(now.total, COL_UINT, "total", NULL, 0)
#define TOTALS_COMPARED                                                                      \
	FIELD(total_change, COL_REAL, "total_percent_change", "CHANGE", 7),                  \
		FIELD(before.total_percent, COL_REAL, "total_percent_before", "BEFORE%", 7), \
		FIELD(now.total_percent, COL_REAL, "total_percent", "AFTER%", 7),            \
		FIELD(before.total, COL_UINT, "total_before", NULL, 0),                      \
		FIELD(now.total, COL_UINT, "total", NULL, 0)
#define CALLS(suffix) SHARES(suffix)
#define CALLS_COMPARED                                                         \
	TOTALS_COMPARED, FIELD(before.self, COL_UINT, "self_before", NULL, 0), \
		FIELD(now.self, COL_UINT, "self", NULL, 0)

/* The columns for counts, for time, and for a comparison. */
#define TABLE(values, ...)                                                             \
	{                                                                              \
		(const struct column[]){ values(""), __VA_ARGS__, {} },                \
			(const struct column[]){ values("(us)"), __VA_ARGS__, {} },    \
			(const struct column[]){ values##_COMPARED, __VA_ARGS__, {} }, \
	}

static const struct column *const by_group[][3] = {
	[GROUP_BY_FUNCTION] = TABLE(SHARES, FUNCTION),
	[GROUP_BY_PROCESS] = TABLE(TOTALS, PID, COMM),
	[GROUP_BY_THREAD] = TABLE(TOTALS, PID, FIELD(tid, COL_UINT, "tid", "TID", 7), COMM),
	[GROUP_BY_MODULE] = TABLE(SHARES, WHOLE_MODULE),
};
static const struct column *const of_calls[] = TABLE(CALLS, CALL);
static const struct column *const of_neighbours[] =
	TABLE(TOTALS, FIELD(function_percent, COL_REAL, "function_percent", "SHARE%", 7), FUNCTION);

static enum grouping grouping_of(const struct view *view)
{
	return view->query ? view->query->grouping : GROUP_BY_FUNCTION;
}

static bool is_tree(const struct view *view)
{
	return view->query && view->query->call_tree;
}

void hottest_view(struct view *view, u32 count, bool compared)
{
	const struct column *const *table = is_tree(view) ? of_calls
					    : query_function(view->query)
						    ? of_neighbours
						    : by_group[grouping_of(view)];

	view->kind = RECORD_ROW;
	view->top = count;
	view->columns = table[compared ? 2 : view->unit == UNIT_NS];
}

struct hottest *hottest_new(void)
{
	struct hottest *hottest = mem_zalloc(sizeof(*hottest));

	hottest->profile.by_module = true;
	return hottest;
}

/* Where the input has no ids, names tell tasks apart. */
static void add_to_task(struct hottest *hottest, const struct stack *stack, bool by_thread)
{
	const struct task_stack *task = &stack->task;
	const char *name = task->comm ? dict_intern(&hottest->names, task->comm) : NULL;
	u64 id = by_thread ? task->tid : task->pid;
	const u64 key[] = { task->pid, id, id ? 0 : (u64)name };
	struct share_row *row = dict_put(&hottest->tasks, key, sizeof(key), sizeof(*row));

	/* A process has the name of its main thread. */
	if (!row->function || (name && !by_thread && task->tid == task->pid && task->tid))
		row->function = name;
	row->pid = task->pid ?: UNKNOWN;
	row->tid = id ?: UNKNOWN;
	(stack->baseline ? &row->before : &row->now)->total += stack->value;
}

void hottest_add(struct hottest *hottest, const struct view *view, const struct stack *stack)
{
	enum grouping grouping = grouping_of(view);
	struct stack code = *stack;
	bool has_function;

	hottest->totals[stack->baseline ? SIDE_BASELINE : SIDE_NOW] += stack->value;
	if (is_tree(view)) {
		code = query_regroup(view->query, stack);
		profile_add(&hottest->profile, &code, &view->style);
		return;
	}
	if (grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_THREAD) {
		add_to_task(hottest, stack, grouping == GROUP_BY_THREAD);
		return;
	}
	code.task = *flat_code_of(stack);
	code.waker = NULL;
	if (query_function(view->query)) {
		code = query_neighbours(view->query, stack, &has_function);
		hottest->function_total += has_function && !stack->baseline ? stack->value : 0;
		if (!code.task.user.len)
			return;
	} else if (grouping == GROUP_BY_MODULE) {
		code.task.comm = code.container_label = NULL;
		code = query_regroup(view->query, &code);
	}
	profile_add(&hottest->profile, &code, &(struct stack_style){ .lines = view->style.lines });
}

static void add_values(u64 *now, u64 *before, const struct path *path)
{
	*now += path->values[SIDE_NOW];
	*before += path->values[SIDE_BASELINE];
}

/*
 * Labels are no functions, though one stands in for a stack that has nothing else. A path of
 * neighbours is only a set, with no leaf.
 */
static void credit(const struct profile *profile, const struct path *path, struct share_row *rows,
		   bool is_set)
{
	struct share_row *leaf = NULL;

	for (size_t level = path_depth(path); level--;) {
		struct share_row *row = &rows[path_index(path, level)];

		if (path_function(profile, path, level)->kind == FRAME_LABEL && (leaf || level) &&
		    !is_set)
			continue;
		if (!leaf)
			leaf = row;
		if (row->last_path != dict_index(path) + 1)
			add_values(&row->now.total, &row->before.total, path);
		row->last_path = dict_index(path) + 1;
	}
	if (leaf && !is_set)
		add_values(&leaf->now.self, &leaf->before.self, path);
}

static double percent(u64 part, u64 whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

static void derive(struct share *share, u64 whole, enum unit unit)
{
	share->self_percent = percent(share->self, whole);
	share->total_percent = percent(share->total, whole);
	share->shown_self = flat_value(share->self, unit);
	share->shown_total = flat_value(share->total, unit);
}

void share_derive(struct share_row *row, const u64 totals[SIDES], enum unit unit)
{
	row->unit = unit_name(unit);
	derive(&row->now, totals[SIDE_NOW], unit);
	derive(&row->before, totals[SIDE_BASELINE], unit);
	row->self_change = row->now.self_percent - row->before.self_percent;
	row->total_change = row->now.total_percent - row->before.total_percent;
}

/* With no baseline, the change is the share itself. */
static int compare_rows(const void *left, const void *right)
{
	const struct share_row *a = left, *b = right;

	return COMPARE(fabs(b->self_change), fabs(a->self_change))
		       ?: COMPARE(fabs(b->total_change), fabs(a->total_change))
		       ?: strcmp(a->function ?: "", b->function ?: "") ?: COMPARE(a->tid, b->tid);
}

static void list_functions(const struct profile *profile, row_vec *rows, bool are_sets)
{
	const struct function *function;
	const struct path *path;

	dict_for_each(function, &profile->functions)
		vec_push(rows, (struct share_row){ function->name,
						   *function->module ? function->module : NULL });
	if (!rows->len)
		return;
	dict_for_each(path, &profile->paths)
		credit(profile, path, rows->at, are_sets);
}

static void write_table(struct hottest *hottest, struct output *output, const struct view *view)
{
	const struct share_row *task;
	row_vec rows = {};
	u32 count = 0;

	list_functions(&hottest->profile, &rows, query_function(view->query));
	dict_for_each(task, &hottest->tasks)
		vec_push(&rows, *task);
	vec_for_each(row, &rows) {
		share_derive(row, hottest->totals, view->unit);
		row->function_percent = percent(row->now.total, hottest->function_total);
	}
	vec_sort(&rows, compare_rows);
	vec_for_each(row, &rows)
		if ((row->now.total || row->before.total) && count++ < view->top)
			output_record(output, view, &(struct record){ .row = row });
	vec_free(&rows);
}

void hottest_write(struct hottest *hottest, struct output *output, const struct view *view)
{
	if (is_tree(view))
		call_tree_write(&hottest->profile, output, view);
	else
		write_table(hottest, output, view);
	profile_free(&hottest->profile);
	dict_free(&hottest->tasks);
	dict_free(&hottest->names);
	free(hottest);
}
