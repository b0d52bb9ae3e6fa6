// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Hands a job's records, reports and intervals to each of its consumers. */
#include "common/run/container_labels.h"
#include "common/profile/query.h"
#include "common/run/run.h"

void job_subscribe(struct job *job, const struct consumer *consumer, void *self)
{
	vec_push(&job->subscriptions, (struct subscription){ consumer, self });
}

void job_write(struct job *job, const struct record *record)
{
	const struct event_header *header = record->row;
	struct record labelled = *record;
	struct stack stack;

	if (!job->view.timed)
		labelled.time = job->view.kind == RECORD_EVENT ? header->time : job->closed_at;
	labelled.labels = job_record_labels(job, record);
	if (labelled.labels && job->view.kind == RECORD_STACK) {
		stack = *record->stack;
		stack.container_label = labelled.labels->name;
		labelled.stack = &stack;
	}
	job_count_events(job, record);
	if (record->stack && !query_keeps(job->view.query, &job->view, labelled.stack))
		return;
	job->records++;
	vec_for_each(to, &job->subscriptions)
		if (to->consumer->record)
			to->consumer->record(to->self, &job->view, &labelled);
}

void job_remark(struct job *job, const char *words)
{
	vec_for_each(to, &job->subscriptions)
		if (to->consumer->remark)
			to->consumer->remark(to->self, words);
}

int job_write_report(struct job *job)
{
	int err;

	vec_for_each(to, &job->subscriptions)
		if (to->consumer->begin)
			to->consumer->begin(to->self, &job->view);
	err = job_stage(job, report);
	/* Even after a failure, as a consumer may hold what it has been given so far. */
	vec_for_each(to, &job->subscriptions) {
		int end_err = to->consumer->end ? to->consumer->end(to->self, &job->view) : 0;

		err = err ?: end_err;
	}
	return err;
}

int job_write_interval(struct job *job, bool is_last)
{
	struct interval interval = { .start_ns = job->reported_ns - job->span_ns,
				     .span_ns = job->span_ns,
				     .is_last = is_last };
	int err = 0;

	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		interval.lost_by[reason] = job->lost_by[reason] - job->lost_before[reason];
		job->lost_before[reason] = job->lost_by[reason];
	}
	vec_for_each(to, &job->subscriptions)
		if (!err && to->consumer->interval)
			err = to->consumer->interval(to->self, &interval);
	return err;
}
