/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Who gets a job's records. The run's output, triage and export are all consumers, and a job may
 * have several. In each of the job's intervals, a consumer gets
 *
 *	of a job that reports:	begin, records and remarks, end, interval
 *	of an event job:	records as they come, interval
 *
 * All get the same records: a limit on rows is the job's own, and a child job has none.
 * Whatever a callback is given lasts until it returns: record_copy() keeps a record for longer.
 */
#pragma once

#include "common/record/schema.h"

struct job;

/* A job's intervals follow each other with no gap, and each of its losses is in exactly one. */
struct interval {
	u64 start_ns; /* since the trace began */
	u64 span_ns;
	u64 lost_by[LOSS_REASONS];
	bool is_last; /* it comes after the job's conclude stage, and before its parent's */
};

/* Every callback is optional. A failure is the job's: it ends the run, or drops a child job. */
struct consumer {
	void (*begin)(void *self, const struct view *view);
	void (*record)(void *self, const struct view *view, const struct record *record);
	/* A line for people. */
	void (*remark)(void *self, const char *words);
	int (*end)(void *self, const struct view *view);
	int (*interval)(void *self, const struct interval *interval);
};

struct subscription {
	const struct consumer *consumer;
	void *self;
};

/*
 * In the begin stage at the latest. Consumers are called in the order in which they subscribed. The
 * caller owns both `consumer` and `self`, which must last until the release stage.
 */
void job_subscribe(struct job *job, const struct consumer *consumer, void *self);
