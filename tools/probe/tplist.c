// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fnmatch.h>
#include <limits.h>

#include "common/expr/record.h"
#include "common/sym/cxx_name.h"
#include "common/sym/demangle.h"
#include "tools/probe/lib/programs.h"

struct row {
	const char *kind, *path, *group, *name, *signature, *fields, *probe, *declaration;
	const char *line;
};

struct state {
	struct attach_points points;
	const char *library;
	bool verbose, functions;
	struct kernel own_kernel; /* if the run has none, for lack of privileges */
	VEC(struct row) rows;
};

static const struct opt opts[] = {
	OPT_TEXT('l', "lib", "FILE", struct state, library,
		 "the USDT probes of this library or program; with a scope, those of its files"),
	OPT_FLAG('f', "functions", struct state, functions,
		 "functions in place of those: the kernel's, or a file's, with their signatures"),
	OPT_FLAG('v', "verbose", struct state, verbose,
		 "add what trace can read: arguments and fields"),
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, line, COL_STRING, NULL, "", 0),
	COLUMN(struct row, kind, COL_STRING, "kind", NULL, 0),
	COLUMN(struct row, path, COL_STRING, "path", NULL, 0),
	COLUMN(struct row, group, COL_STRING, "group", NULL, 0),
	COLUMN(struct row, name, COL_STRING, "name", NULL, 0),
	COLUMN(struct row, probe, COL_STRING, "probe", NULL, 0),
	COLUMN(struct row, signature, COL_STRING, "signature", NULL, 0),
	COLUMN(struct row, declaration, COL_STRING, "declaration", NULL, 0),
	COLUMN(struct row, fields, COL_STRING, "fields", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "'sched:*'", "tracepoints" },
	{ "-v block_rq_issue", "one's arguments and fields" },
	{ "-f 'tcp_send*'", "kernel functions" },
	{ "-v -p 812", "a process's USDT probes" },
	{ "-f -l ssl 'SSL_*'", "a library's functions" },
	{},
};

/* Frees the text, and returns a copy that lasts; NULL if it is empty. */
static const char *keep(struct attach_points *points, struct buf *text)
{
	const char *kept = text->len ? dict_intern(&points->texts, buf_str(text)) : NULL;

	buf_free(text);
	return kept;
}

/* Only a C++ symbol tells a user function's. */
static const char *parameters_of(struct attach_points *points, const struct attach_point *point)
{
	struct buf whole = {}, list = {};

	demangle_with_parameters(&whole, point->symbol, &point->binary->demangling_timeouts);
	buf_puts(&list, cxx_parameters(buf_str(&whole)) ?: "");
	buf_free(&whole);
	return keep(points, &list);
}

static const char *declaration_of(struct attach_points *points, const struct attach_point *point)
{
	struct expr_point expr_point = programs_expr_point(point);
	struct buf text = {};

	expr_point_declare(&expr_point, &text);
	return keep(points, &text);
}

/* A tracepoint's first parameter is the kernel's own. */
static const char *signature_of(struct attach_points *points, const struct attach_point *point)
{
	const struct expr_btf_source *source = &point->types->source;
	u32 first = point->kind == PROBE_TRACEPOINT, count;
	u32 id = first ? kernel_types_of_tracepoint(point->types, points->kernel, point->event)
		       : point->prototype;
	const struct btf_param *parameters = expr_btf_parameters(source, id, &count);
	struct buf text = {};

	if (!id)
		return point->kind == PROBE_USER_FUNCTION ? parameters_of(points, point)
							  : point->operands;
	if (!first)
		expr_btf_declare(source, expr_btf_bare_type(source, &id)->type, point->name, &text);
	buf_putc(&text, '(');
	for (u32 i = first; i < count; i++) {
		buf_puts(&text, i > first ? ", " : "");
		expr_btf_declare(source, parameters[i].type,
				 expr_btf_text(source, parameters[i].name_off), &text);
	}
	buf_putc(&text, ')');
	return keep(points, &text);
}

static const char *fields_of(struct attach_points *points, struct attach_point *point)
{
	char *format = point->event ? attach_point_record_format(points, point) : NULL;
	struct record_field field;
	struct buf text = {};

	for (const char *rest = format; rest && record_next_field(&rest, &field);)
		buf_join(&text, "; ",
			 field.declaration +
				 (field.is_locator ? strcspn(field.declaration, " ") + 1 : 0));
	free(format);
	return keep(points, &text);
}

static const char *probe_of(struct attach_points *points, const struct row *row,
			    enum probe_kind kind)
{
	static const char *const prefixes[] = { "", "t:", "", "u:" };
	struct buf text = {};

	buf_printf(&text, "%s%s%s", prefixes[kind], row->path ?: "", row->path ? ":" : "");
	if (row->group && kind != PROBE_KERNEL_FUNCTION)
		buf_printf(&text, "%s:", row->group);
	buf_puts(&text, row->name);
	return keep(points, &text);
}

static const char *line_of(struct attach_points *points, const struct row *row,
			   enum probe_kind kind)
{
	struct buf text = {};

	if (kind == PROBE_KERNEL_FUNCTION) {
		buf_printf(&text, row->group ? "%s [%s]" : "%s", row->signature ?: row->name,
			   row->group);
		return keep(points, &text);
	}
	if (row->declaration && row->signature == row->declaration) {
		buf_printf(&text, "%s %s", row->path, row->declaration);
		return keep(points, &text);
	}
	buf_printf(&text, "%s%s%s%s%s", row->path ?: "", row->path ? " " : "", row->group ?: "",
		   row->group ? ":" : "", row->name);
	if (row->signature)
		buf_printf(&text, " %s", row->signature);
	if (row->fields || row->declaration)
		buf_printf(&text, " { %s }", row->fields ?: row->declaration);
	return keep(points, &text);
}

/* A glob fits the name, with or without its group; any other text may be a part of either. */
static bool passes(const char *filter, const struct row *row)
{
	char *whole = str_format("%s:%s", row->group ?: "", row->name);
	bool fits = strpbrk(filter, "*?[")
			    ? !fnmatch(filter, whole, 0) || !fnmatch(filter, row->name, 0)
			    : strstr(whole, filter) != NULL;

	free(whole);
	return fits;
}

static void add_row(struct job *job, struct attach_point *point)
{
	static const char *const kinds[] = { "kernel-function", "tracepoint", "function", "usdt" };
	struct state *state = job->state;
	struct attach_points *points = &state->points;
	struct row row = { kinds[point->kind], point->binary ? point->binary->path : NULL,
			   *point->group ? point->group : NULL, point->event ?: point->name };
	bool wanted = !job->operands.len;

	vec_for_each(filter, &job->operands)
		wanted |= passes(*filter, &row);
	if (!wanted)
		return;
	if (state->verbose || point->kind == PROBE_KERNEL_FUNCTION) {
		row.signature = signature_of(points, point);
		row.fields = fields_of(points, point);
	}
	if (point->kind == PROBE_USER_FUNCTION && (state->verbose || job->operands.len)) {
		row.declaration = declaration_of(points, point);
		row.signature = row.signature ?: row.declaration;
		if (state->verbose && !row.signature && point->binary && point->binary->no_dwarf)
			job_note(job, "%s has no signatures, as %s", row.path,
				 point->binary->no_dwarf);
	}
	row.probe = probe_of(points, &row, point->kind);
	row.line = line_of(points, &row, point->kind);
	vec_push(&state->rows, row);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct attach_points *points = &state->points;
	struct probe_spec spec = {
		.library = state->library ?: (job_scope(job)->config.narrowed ? "*" : NULL),
		.group = "*",
		.pattern = "*",
		.text = "*"
	};
	int err = 0;

	if (job_command_path(job))
		return with_fix(fail(EUSAGE, "tplist runs no command"), "name its file with -l");
	if (!spec.library && !job_kernel(job)->btf)
		err = kernel_open(&state->own_kernel, NULL, false);
	points->limit = UINT_MAX;
	attach_points_init(points, &job->object,
			   state->own_kernel.btf ? &state->own_kernel : job_kernel(job),
			   job_scope(job), NULL);
	points->only_listed = true;
	if (spec.library)
		spec.kind = state->functions ? PROBE_USER_FUNCTION : PROBE_USDT;
	else
		spec.kind = state->functions ? PROBE_KERNEL_FUNCTION : PROBE_TRACEPOINT;
	/* Of a function's aliases only one is listed, which must be one that was asked for. */
	if (state->functions && job->operands.len == 1)
		spec.pattern = spec.parts = str_format(
			strpbrk(*job->operands.at, "*?[") ? "%s" : "*%s*", *job->operands.at);
	err = err ?: attach_points_add(points, &spec, false);
	free(spec.parts);
	vec_for_each(point, &points->list)
		add_row(job, point);
	if (points->tracefs < 0)
		job_note(
			job,
			"only tracefs has categories, fields and the system calls' tracepoints: run it with sudo for those");
	probes_note(job, points);
	return err;
}

static int by_line(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(a->probe, b->probe) ?: strcmp(a->line, b->line);
}

/* A USDT probe can have many locations. */
static int report(struct job *job)
{
	struct state *state = job->state;

	vec_sort(&state->rows, by_line);
	for (size_t i = 0; i < state->rows.len; i++)
		if (!i || state->rows.at[i].line != state->rows.at[i - 1].line)
			job_add_row(job, &state->rows.at[i], state->rows.len - i);
	return 0;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	vec_free(&state->rows);
	attach_points_free(&state->points);
	kernel_close(&state->own_kernel);
	return 0;
}

const struct tool tplist_tool = {
	.name = "tplist",
	.summary = "the tracepoints, functions and USDT probes that can be traced",
	.cost = "none: it reads the kernel's types and a file's symbols, and attaches nothing.",
	.subject = "probes",
	.if_empty =
		"a filter is a glob or a part of a name; -f lists functions, and few programs have USDT probes",
	.examples = examples,
	.shape = &table_shape,
	.opts = opts,
	.operands = "[FILTER...]",
	.instant = true,
	.columns = columns,
	.state_size = sizeof(struct state),
	.row_size = sizeof(struct row),
	.stages = { .configure = configure, .report = report, .release = release },
};
