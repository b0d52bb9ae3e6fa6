// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/container_labels.h"

#include "common/record/cell.h"
#include "common/run/run.h"

#define LABEL_COLUMN(member, key, title, width)                                                \
	(struct column) COLUMN(struct container_labels, member, COL_STRING, key, title, width, \
			       .of_labels = true)

/* JSON has every field, so a trace of one container, pod or unit names it without being asked. */
static bool is_implied(const struct job *job)
{
	const struct scope_options *scope = &job->run->scope.options;
	struct output output = {};

	return (scope->container || scope->pod || scope->unit) && !job->parent &&
	       job->view.kind != RECORD_INCIDENT && job->view.kind != RECORD_NONE &&
	       !output_choose(&output, &job->run->options.output) && output.format == FORMAT_JSON;
}

static int prepare(struct job *job)
{
	struct scope_options *options = &job->run->scope.options;
	VEC(struct column) columns = {};

	options->implies_labels |= is_implied(job);
	if (!options->labels && !options->implies_labels)
		return 0;
	/* First, as a tool's last column has no bound on its width. */
	vec_push(&columns, LABEL_COLUMN(name, NULL,
					job->view.kind == RECORD_HIST ? "origin" : "ORIGIN", -24));
	column_for_each(column, &job->view)
		vec_push(&columns, *column);
	vec_push(&columns, LABEL_COLUMN(container, "container", NULL, 0));
	vec_push(&columns, LABEL_COLUMN(unit, "systemd_unit", NULL, 0));
	/* Not "pod" and "namespace", which Prometheus fills with node_exporter's own. */
	vec_push(&columns, LABEL_COLUMN(container_name, "container_name", NULL, 0));
	vec_push(&columns, LABEL_COLUMN(pod_name, "pod_name", NULL, 0));
	vec_push(&columns, LABEL_COLUMN(pod_namespace, "pod_namespace", NULL, 0));
	vec_push(&columns, (struct column){});
	job->view.columns = job->labelled_columns = columns.at;
	return 0;
}

static int tick(struct job *job)
{
	if (job->labelled_columns)
		container_cache_age(&job->run->scope.containers);
	return 0;
}

static int release(struct job *job)
{
	free(job->labelled_columns);
	return 0;
}

const struct part container_labels_part = {
	.after = { .prepare = prepare, .tick = tick, .release = release },
};

const struct container_labels *job_event_labels(struct job *job, const void *row)
{
	const struct event_header *header = row;

	return container_labels_of_pid(&job->run->scope.containers, header->pid);
}

static struct cell read_key(const struct job *job, const struct record *record, const char *key)
{
	const struct column *column = column_named(&job->view, key);

	return column ? cell_read(&job->view, column, record) : (struct cell){ CELL_NULL };
}

const struct container_labels *job_record_labels(struct job *job, const struct record *record)
{
	struct scope *scope = &job->run->scope;
	struct cell pid, cgroup;

	if (!job->labelled_columns || record->other || record->incident)
		return NULL;
	if (job->view.kind == RECORD_EVENT)
		return job_event_labels(job, record->row);
	if (record->stack && (record->stack->task.pid || !record->row))
		return container_labels_of_pid(&scope->containers, record->stack->task.pid);
	pid = read_key(job, record, "pid");
	/* The cache of pids is kept by BPF, which such a tool may have to do without. */
	if (pid.type == CELL_UINT && job->bpf)
		return container_labels_of_pid(&scope->containers, pid.uint);
	cgroup = read_key(job, record, "cgroup");
	if (cgroup.type == CELL_TEXT)
		return container_labels_of_path(&scope->containers, cgroup.text.data);
	if (scope->config.nr_cgroups)
		return container_labels_of_path(&scope->containers,
						scope->cgroups[scope->config.nr_cgroups - 1].path);
	if (job->view.columns == job->labelled_columns && job->bpf)
		job_note(
			job,
			"%s's records are of no one process or cgroup, so --origin cannot label them: split them by either, if it can",
			job->view.tool);
	return NULL;
}
