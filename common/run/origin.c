// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/origin.h"

#include "common/out/cell.h"
#include "common/run/run.h"

#define ORIGIN_COLUMN(member, key, title, width) \
	(struct column)                          \
		COLUMN(struct origin, member, COL_STRING, key, title, width, .of_origin = true)

/* JSON has every field, so a trace of one container or unit names it without being asked. */
static bool is_implied(const struct job *job)
{
	const struct scope_options *scope = &job->run->scope.options;
	struct output output = {};

	return (scope->container || scope->unit) && !job->observer.record &&
	       job->view.kind != RECORD_INCIDENT &&
	       !output_choose(&output, &job->run->options.output) && output.format == FORMAT_JSON;
}

static int prepare(struct job *job)
{
	struct scope_options *options = &job->run->scope.options;
	VEC(struct column) columns = {};

	options->implies_origin |= is_implied(job);
	if (!options->origin && !options->implies_origin)
		return 0;
	/* First, as a tool's last column has no bound on its width. */
	vec_push(&columns, ORIGIN_COLUMN(name, NULL,
					 job->view.kind == RECORD_HIST ? "origin" : "ORIGIN", -24));
	column_for_each(column, &job->view)
		vec_push(&columns, *column);
	vec_push(&columns, ORIGIN_COLUMN(container, "container", NULL, 0));
	vec_push(&columns, ORIGIN_COLUMN(unit, "systemd_unit", NULL, 0));
	vec_push(&columns, (struct column){});
	job->view.columns = job->labelled_columns = columns.at;
	return 0;
}

static int tick(struct job *job)
{
	if (job->labelled_columns)
		origins_age(&job->run->scope.origins);
	return 0;
}

static int release(struct job *job)
{
	free(job->labelled_columns);
	return 0;
}

const struct stages origin_stages = { .prepare = prepare, .tick = tick, .release = release };

const struct origin *job_event_origin(struct job *job, const void *row)
{
	const struct event_header *header = row;

	return origin_of_pid(&job->run->scope.origins, header->pid);
}

static struct cell read_key(const struct job *job, const struct record *record, const char *key)
{
	const struct column *column = column_named(&job->view, key);

	return column ? cell_read(&job->view, column, record) : (struct cell){ CELL_NULL };
}

const struct origin *job_record_origin(struct job *job, const struct record *record)
{
	struct scope *scope = &job->run->scope;
	struct cell pid, cgroup;

	if (!job->labelled_columns || record->other || record->incident)
		return NULL;
	if (job->view.kind == RECORD_EVENT)
		return job_event_origin(job, record->row);
	if (record->stack && (record->stack->task.pid || !record->row))
		return origin_of_pid(&scope->origins, record->stack->task.pid);
	pid = read_key(job, record, "pid");
	if (pid.type == CELL_UINT)
		return origin_of_pid(&scope->origins, pid.uint);
	cgroup = read_key(job, record, "cgroup");
	if (cgroup.type == CELL_TEXT)
		return origin_of_path(&scope->origins, cgroup.text.data);
	if (scope->config.nr_cgroups)
		return origin_of_path(&scope->origins,
				      scope->cgroups[scope->config.nr_cgroups - 1].path);
	if (job->view.columns == job->labelled_columns)
		job_note(
			job,
			"%s's records are of no one process or cgroup, so --origin cannot label them: split them by either, if it can",
			job->view.tool);
	return NULL;
}
