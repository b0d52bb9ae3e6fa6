// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/probe/lib/graph_output.h"

#include "common/record/cell.h"

#define INDENT_MAX 64 /* levels */
#define PATHS_MAX 200000

struct call_row {
	struct event_header header;
	const char *function, *drawn;
	u64 duration_ns, off_cpu_ns, omitted;
	struct cell result;
	s32 error;
	u32 depth;
	bool failed, missed, ongoing, uncertain;
};

struct path_key {
	const struct path *parent;
	const char *function;
};

struct path {
	const char *function, *drawn;
	u64 count, duration_ns, self_ns, off_cpu_ns, max_ns, failed, missed;
	u32 depth;
	VEC(struct path *) children;
};

#define IN_US SCALED(NS_PER_US, 1)

const struct column graph_columns[] = {
	COLUMN_CLOCK(struct call_row, header, SHOWN_IF(struct graph_output, with_clock)),
	COLUMN_COMM(struct call_row, header),
	COLUMN(struct call_row, header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN(struct call_row, function, COL_STRING, "function", NULL, 0),
	COLUMN(struct call_row, depth, COL_UINT, "depth", NULL, 0),
	COLUMN(struct call_row, duration_ns, COL_UINT, "duration_ns", "TIME(us)", 11, IN_US),
	COLUMN(struct call_row, off_cpu_ns, COL_UINT, "off_cpu_ns", "OFFCPU(us)", 11, IN_US),
	COLUMN(struct call_row, drawn, COL_STRING, NULL, "FUNCTION", 0),
	COLUMN(struct call_row, result, COL_CELL, "retval", NULL, 0),
	COLUMN(struct call_row, failed, COL_BOOL, "failed", NULL, 0),
	COLUMN(struct call_row, error, COL_ERROR, "error", NULL, 0),
	COLUMN(struct call_row, missed, COL_BOOL, "return_missed", NULL, 0),
	COLUMN(struct call_row, uncertain, COL_BOOL, "uncertain", NULL, 0),
	COLUMN(struct call_row, ongoing, COL_BOOL, "ongoing", NULL, 0),
	COLUMN(struct call_row, omitted, COL_UINT, "omitted", NULL, 0),
	{},
};

static const struct column path_columns[] = {
	COLUMN(struct path, function, COL_STRING, "function", NULL, 0),
	COLUMN(struct path, depth, COL_UINT, "depth", NULL, 0),
	COLUMN(struct path, count, COL_UINT, "count", "CALLS", 8, SUM),
	COLUMN(struct path, duration_ns, COL_UINT, "duration_ns", "TIME(us)", 12, IN_US, SUM),
	COLUMN(struct path, self_ns, COL_UINT, "self_ns", "SELF(us)", 12, IN_US, SUM),
	COLUMN(struct path, off_cpu_ns, COL_UINT, "off_cpu_ns", "OFFCPU(us)", 12, IN_US, SUM),
	COLUMN(struct path, max_ns, COL_UINT, "max_ns", "MAX(us)", 11, IN_US, LEVEL),
	COLUMN(struct path, failed, COL_UINT, "failed", "FAILED", 6, SUM),
	COLUMN(struct path, missed, COL_UINT, "untimed", NULL, 0, SUM),
	COLUMN(struct path, drawn, COL_STRING, NULL, "FUNCTION", 0),
	{},
};

void graph_output_prepare(struct graph_output *output, struct job *job)
{
	if (!output->merges) {
		job->view.type = "call";
		return;
	}
	job->view.kind = RECORD_ROW;
	job->view.columns = path_columns;
	job->view.timestamp = output->with_clock;
}

static void draw_name(struct buf *line, const char *name, u32 depth)
{
	line->len = 0;
	buf_fill(line, ' ', 2UL * MIN(depth, INDENT_MAX));
	if (depth > INDENT_MAX)
		buf_printf(line, "[%u] ", depth);
	buf_puts(line, name);
}

static const char *draw_call(struct buf *line, const struct call_row *row)
{
	draw_name(line, row->function, row->depth);
	if (row->result.type != CELL_NULL) {
		buf_puts(line, " = ");
		cell_write(line, &row->result);
	}
	if (row->error)
		buf_printf(line, " %s", errno_name(row->error));
	if (row->missed)
		buf_puts(line, " [return missed]");
	if (row->ongoing)
		buf_puts(line, " [still running]");
	if (row->uncertain)
		buf_puts(line, " [perhaps inside the missed call above]");
	if (row->omitted)
		buf_printf(line, " [%llu more call%s omitted]", row->omitted, plural(row->omitted));
	return buf_str(line);
}

/* A large value of no type is more likely an address than an amount. */
static struct cell result_cell(struct graph_result_type type, u64 word)
{
	u64 value = graph_result_value(type, word);
	bool is_small = value + (1ULL << 32) < 1ULL << 33;

	if (type.kind == RESULT_NONE)
		return (struct cell){ CELL_NULL };
	if (type.kind == RESULT_SIGNED || graph_result_is_error(type, word) ||
	    (type.kind == RESULT_UNTYPED && is_small))
		return (struct cell){ CELL_INT, .sint = (s64)value };
	return (struct cell){ type.kind == RESULT_UNSIGNED && is_small ? CELL_UINT : CELL_HEX,
			      .uint = value };
}

static struct call_row row_of(const struct call_tree *tree, const struct call *call,
			      const struct graph_chunk *last)
{
	const struct graph_function *function = &tree->functions[call->entry.id];
	struct call_row row = { last->header,
				function->name,
				.duration_ns = call->duration_ns,
				.off_cpu_ns = last->off_cpu_is_unknown ? UNKNOWN : call->off_cpu_ns,
				.omitted = call == tree->calls.at ? last->omitted : 0,
				.depth = call->depth,
				.missed = call->ending == CALL_MISSED,
				.ongoing = call->ending == CALL_OPEN,
				.uncertain = call->uncertain };

	row.header.time = call->entry.time;
	if (row.missed)
		row.duration_ns = row.off_cpu_ns = UNKNOWN;
	if (call->ending != CALL_RETURNED)
		return row;
	row.result = result_cell(function->result, call->result);
	row.failed = graph_result_is_error(function->result, call->result);
	/* A program's -1 is no errno. */
	row.error = row.failed && !function->in_file ? (s32)-row.result.sint : 0;
	return row;
}

/* NULL if there is no room for another. */
static struct path *path_to(struct graph_output *output, struct path *parent,
			    const struct call_row *row)
{
	struct path_key key = { parent, row->function };
	struct path *path = dict_get(&output->paths, &key, sizeof(key));

	if (path || dict_len(&output->paths) >= PATHS_MAX)
		return path;
	path = dict_put(&output->paths, &key, sizeof(key), sizeof(*path));
	*path = (struct path){ row->function, .depth = row->depth };
	if (parent)
		vec_push(&parent->children, path);
	return path;
}

static void add_to_path(struct path *path, const struct call_row *row)
{
	path->count++;
	path->failed += row->failed;
	if (row->missed || row->ongoing) {
		path->missed++;
		return;
	}
	path->duration_ns += row->duration_ns;
	path->self_ns += row->duration_ns;
	path->max_ns = MAX(path->max_ns, row->duration_ns);
	path->off_cpu_ns = row->off_cpu_ns == UNKNOWN || path->off_cpu_ns == UNKNOWN
				   ? UNKNOWN
				   : path->off_cpu_ns + row->off_cpu_ns;
}

/* `paths` has that of each earlier call. */
static void merge(struct graph_output *output, struct job *job, const struct call_tree *tree,
		  size_t index, const struct call_row *row, struct path **paths)
{
	const struct call *call = &tree->calls.at[index];
	struct path *parent = call->depth ? paths[call->parent] : NULL;

	paths[index] = call->depth && !parent ? NULL : path_to(output, parent, row);
	if (!paths[index]) {
		job_lose(job, LOSS_MAP_FULL, 1);
		job_note(job,
			 "a merged tree has room for %d paths: lower --depth, or use --interval",
			 PATHS_MAX);
		return;
	}
	add_to_path(paths[index], row);
	if (parent && call->ending == CALL_RETURNED &&
	    tree->calls.at[call->parent].ending == CALL_RETURNED)
		parent->self_ns -= MIN(parent->self_ns, call->duration_ns);
}

void graph_output_add(struct graph_output *output, struct job *job, const struct call_tree *tree,
		      const struct graph_chunk *last)
{
	struct path **paths = output->merges ? mem_zalloc(tree->calls.len * sizeof(void *)) : NULL;

	output->omitted += last->omitted;
	vec_for_each(call, &tree->calls) {
		struct call_row row;

		output->maybe_outside += call->depth == NO_CALL;
		if (call->depth == NO_CALL || call->depth > output->depth)
			continue;
		row = row_of(tree, call, last);
		output->missed += row.missed;
		job_lose(job, LOSS_UNMATCHED, row.missed);
		if (paths) {
			merge(output, job, tree, call - tree->calls.at, &row, paths);
		} else {
			row.drawn = draw_call(&output->line, &row);
			job_write(job, &(struct record){ .row = &row });
		}
	}
	free(paths);
}

static void forget_paths(struct graph_output *output)
{
	struct path *path;

	dict_for_each(path, &output->paths)
		vec_free(&path->children);
	dict_free(&output->paths);
	output->paths = (struct dict){};
}

/* Callees are in the order of their first calls. A recursion may be too deep for our own stack. */
void graph_output_report(struct graph_output *output, struct job *job)
{
	VEC(struct path *) pending = {};

	for (size_t i = dict_len(&output->paths); i--;)
		if (!((struct path *)output->paths.values.at[i])->depth)
			vec_push(&pending, output->paths.values.at[i]);
	while (pending.len) {
		struct path *path = pending.at[--pending.len];

		draw_name(&output->line, path->function, path->depth);
		if (path->missed)
			buf_printf(&output->line, " [%llu not timed]", path->missed);
		path->drawn = buf_str(&output->line);
		job_write(job, &(struct record){ .row = path });
		for (size_t i = path->children.len; i--;)
			vec_push(&pending, path->children.at[i]);
	}
	vec_free(&pending);
	forget_paths(output);
}

void graph_output_free(struct graph_output *output)
{
	forget_paths(output);
	buf_free(&output->line);
}
