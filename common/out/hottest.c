// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/out/hottest.h"

#include <math.h>

#include "common/out/profile.h"

struct share {
	u64 self, total;
	u64 shown_self, shown_total;
	double self_percent, total_percent;
};

struct row {
	const char *function, *module, *unit;
	struct share now, before;
	double self_change, total_change;
	size_t last_path; /* so that recursion counts once in the total */
};

#define NAME_COLUMNS                                                             \
	COLUMN(struct row, unit, COL_STRING, "unit", NULL, 0),                   \
		COLUMN(struct row, module, COL_STRING, "module", "MODULE", -20), \
		COLUMN(struct row, function, COL_STRING, "function", "FUNCTION", 0)

#define SHARE_COLUMNS(self_title, total_title)                                                 \
	COLUMN(struct row, now.self_percent, COL_REAL, "self_percent", "SELF%", 7),            \
		COLUMN(struct row, now.total_percent, COL_REAL, "total_percent", "TOTAL%", 7), \
		COLUMN(struct row, now.shown_self, COL_UINT, NULL, self_title, 10),            \
		COLUMN(struct row, now.shown_total, COL_UINT, NULL, total_title, 10),          \
		COLUMN(struct row, now.self, COL_UINT, "self", NULL, 0),                       \
		COLUMN(struct row, now.total, COL_UINT, "total", NULL, 0)

static const struct column count_columns[] = { SHARE_COLUMNS("SELF", "TOTAL"), NAME_COLUMNS, {} };
static const struct column time_columns[] = { SHARE_COLUMNS("SELF(us)", "TOTAL(us)"),
					      NAME_COLUMNS,
					      {} };

static const struct column compared_columns[] = {
	COLUMN(struct row, self_change, COL_REAL, "self_percent_change", "CHANGE", 7),
	COLUMN(struct row, before.self_percent, COL_REAL, "self_percent_before", "BEFORE%", 7),
	COLUMN(struct row, now.self_percent, COL_REAL, "self_percent", "AFTER%", 7),
	COLUMN(struct row, total_change, COL_REAL, "total_percent_change", "TOTAL-CHANGE", 12),
	COLUMN(struct row, before.self, COL_UINT, "self_before", NULL, 0),
	COLUMN(struct row, before.total, COL_UINT, "total_before", NULL, 0),
	COLUMN(struct row, now.self, COL_UINT, "self", NULL, 0),
	COLUMN(struct row, now.total, COL_UINT, "total", NULL, 0),
	NAME_COLUMNS,
	{},
};

void hottest_view(struct view *view, u32 count, bool compared)
{
	view->kind = RECORD_ROW;
	view->top = count;
	view->columns = compared		? compared_columns
			: view->unit == UNIT_NS ? time_columns
						: count_columns;
}

struct profile *hottest_new(void)
{
	struct profile *profile = mem_zalloc(sizeof(*profile));

	profile->by_module = true;
	return profile;
}

void hottest_add(struct profile *profile, const struct stack *stack)
{
	struct stack code = *stack;

	/* A wakeup's stack is the waker's if the target has none. */
	if (code.waker && !code.task.user.len && !code.task.kernel.len)
		code.task = *code.waker;
	code.waker = NULL;
	profile_add(profile, &code, &(struct stack_style){});
}

static void add_values(u64 *now, u64 *before, const struct path *path)
{
	*now += path->values[SIDE_NOW];
	*before += path->values[SIDE_BASELINE];
}

/* Labels are no functions, though one stands in for a stack that has nothing else. */
static void credit(const struct profile *profile, const struct path *path, struct row *rows)
{
	struct row *leaf = NULL;

	for (size_t level = path_depth(path); level--;) {
		struct row *row = &rows[path_index(path, level)];

		if (path_function(profile, path, level)->kind == FRAME_LABEL && (leaf || level))
			continue;
		if (!leaf)
			leaf = row;
		if (row->last_path != dict_index(path) + 1)
			add_values(&row->now.total, &row->before.total, path);
		row->last_path = dict_index(path) + 1;
	}
	if (leaf)
		add_values(&leaf->now.self, &leaf->before.self, path);
}

static void derive(struct share *share, u64 whole, enum unit unit)
{
	share->self_percent = whole ? 100 * (double)share->self / (double)whole : 0;
	share->total_percent = whole ? 100 * (double)share->total / (double)whole : 0;
	share->shown_self = flat_value(share->self, unit);
	share->shown_total = flat_value(share->total, unit);
}

/* With no baseline, the change is the share itself. */
static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(fabs(b->self_change), fabs(a->self_change));

	if (!order)
		order = COMPARE(fabs(b->total_change), fabs(a->total_change));
	return order ? order : strcmp(a->function, b->function);
}

void hottest_write(struct profile *profile, struct output *output, const struct view *view)
{
	size_t count = 0;
	struct row *rows = mem_zalloc(dict_len(&profile->functions) * sizeof(*rows));
	const struct function *function;
	const struct path *path;

	dict_for_each(path, &profile->paths)
		credit(profile, path, rows);
	dict_for_each(function, &profile->functions) {
		struct row row = rows[dict_index(function)];

		if (!row.now.total && !row.before.total)
			continue;
		row.function = function->name;
		row.module = *function->module ? function->module : NULL;
		row.unit = unit_name(view->unit);
		derive(&row.now, profile->totals[SIDE_NOW], view->unit);
		derive(&row.before, profile->totals[SIDE_BASELINE], view->unit);
		row.self_change = row.now.self_percent - row.before.self_percent;
		row.total_change = row.now.total_percent - row.before.total_percent;
		rows[count++] = row;
	}
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t i = 0; i < MIN(count, view->top); i++)
		output_record(output, view, &(struct record){ .row = &rows[i] });
	free(rows);
	profile_free(profile);
	free(profile);
}
