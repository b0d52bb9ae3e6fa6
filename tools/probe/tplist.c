// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <fnmatch.h>
#include <limits.h>

#include "common/expr/record.h"
#include "common/run/probes.h"

struct row {
	const char *kind, *path, *group, *name, *signature, *fields, *probe;
	const char *line;
};

struct state {
	struct probes probes;
	const char *library;
	bool verbose, functions;
	struct kernel own_kernel; /* if the run has none, for want of privileges */
	VEC(struct row) rows;
};

static const struct opt opts[] = {
	OPT_TEXT('l', "lib", "FILE", struct state, library,
		 "the USDT probes of this library or program; with a scope, those of its files"),
	OPT_FLAG('f', "functions", struct state, functions,
		 "functions in place of those: the kernel's with their signatures, or a file's"),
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
static const char *keep(struct targets *targets, struct buf *text)
{
	const char *kept = text->len ? dict_intern(&targets->texts, buf_str(text)) : NULL;

	buf_free(text);
	return kept;
}

/* A tracepoint's first parameter is the kernel's own. */
static const char *signature_of(struct targets *targets, const struct target *target)
{
	const struct btf_source *source = &target->types->source;
	u32 first = target->kind == PROBE_TRACEPOINT, count;
	u32 id = first ? kernel_types_of_tracepoint(target->types, targets->kernel, target->event)
		       : target->prototype;
	const struct btf_param *parameters = btf_parameters(source, id, &count);
	struct buf text = {};

	if (!id)
		return target->operands;
	if (!first)
		btf_declare(source, btf_bare_type(source, &id)->type, target->name, &text);
	buf_putc(&text, '(');
	for (u32 i = first; i < count; i++) {
		buf_puts(&text, i > first ? ", " : "");
		btf_declare(source, parameters[i].type, btf_text(source, parameters[i].name_off),
			    &text);
	}
	buf_putc(&text, ')');
	return keep(targets, &text);
}

static const char *fields_of(struct targets *targets, struct target *target)
{
	char *format = target->event ? target_record_format(targets, target) : NULL;
	struct record_field field;
	struct buf text = {};

	for (const char *rest = format; rest && record_next_field(&rest, &field);)
		buf_join(&text, "; ",
			 field.declaration +
				 (field.is_locator ? strcspn(field.declaration, " ") + 1 : 0));
	free(format);
	return keep(targets, &text);
}

static const char *probe_of(struct targets *targets, const struct row *row, enum probe_kind kind)
{
	static const char *const prefixes[] = { "", "t:", "", "u:" };
	struct buf text = {};

	buf_printf(&text, "%s%s%s", prefixes[kind], row->path ?: "", row->path ? ":" : "");
	if (row->group && kind != PROBE_KERNEL_FUNCTION)
		buf_printf(&text, "%s:", row->group);
	buf_puts(&text, row->name);
	return keep(targets, &text);
}

static const char *line_of(struct targets *targets, const struct row *row, enum probe_kind kind)
{
	struct buf text = {};

	if (kind == PROBE_KERNEL_FUNCTION) {
		buf_printf(&text, row->group ? "%s [%s]" : "%s", row->signature ?: row->name,
			   row->group);
		return keep(targets, &text);
	}
	buf_printf(&text, "%s%s%s%s%s", row->path ?: "", row->path ? " " : "", row->group ?: "",
		   row->group ? ":" : "", row->name);
	if (row->signature)
		buf_printf(&text, " %s", row->signature);
	if (row->fields)
		buf_printf(&text, " { %s }", row->fields);
	return keep(targets, &text);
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

static void add_row(struct job *job, struct target *target)
{
	static const char *const kinds[] = { "kernel-function", "tracepoint", "function", "usdt" };
	struct state *state = job->state;
	struct targets *targets = &state->probes.targets;
	struct row row = { kinds[target->kind], target->binary ? target->binary->path : NULL,
			   *target->group ? target->group : NULL, target->event ?: target->name };
	bool wanted = !job->operands.len;

	vec_for_each(filter, &job->operands)
		wanted |= passes(*filter, &row);
	if (!wanted)
		return;
	if (state->verbose || target->kind == PROBE_KERNEL_FUNCTION) {
		row.signature = signature_of(targets, target);
		row.fields = fields_of(targets, target);
	}
	row.probe = probe_of(targets, &row, target->kind);
	row.line = line_of(targets, &row, target->kind);
	vec_push(&state->rows, row);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	struct targets *targets = &state->probes.targets;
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
	targets->limit = UINT_MAX;
	targets_init(targets, &job->probe,
		     state->own_kernel.btf ? &state->own_kernel : job_kernel(job), job_scope(job),
		     NULL);
	targets->only_listed = true;
	if (spec.library)
		spec.kind = state->functions ? PROBE_USER_FUNCTION : PROBE_USDT;
	else
		spec.kind = state->functions ? PROBE_KERNEL_FUNCTION : PROBE_TRACEPOINT;
	/* Of a function's aliases only one is listed, which must be one that was asked for. */
	if (state->functions && job->operands.len == 1)
		spec.pattern = spec.parts = str_format(
			strpbrk(*job->operands.at, "*?[") ? "%s" : "*%s*", *job->operands.at);
	err = err ?: targets_add(targets, &spec, false);
	free(spec.parts);
	vec_for_each(target, &targets->list)
		add_row(job, target);
	if (targets->tracefs < 0)
		job_note(
			job,
			"only tracefs has categories, fields and the system calls' tracepoints: run it with sudo for those");
	probes_note(job);
	return err;
}

static int by_line(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(a->probe, b->probe) ?: strcmp(a->line, b->line);
}

/* A USDT probe can have many sites. */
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
	probes_release(job);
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
