/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For a tool that works through others: it adds them to its run as child jobs, and consumes their
 * records.
 */
#pragma once

#include "common/out/output.h"
#include "common/run/cost.h"
#include "common/run/tool.h"

/*
 * When preparing. The new job goes through each stage before this one. If it fails, it gets a
 * `failure` and the run goes on. `arguments` ends with NULL. Its records go nowhere until
 * job_subscribe(). The run owns it.
 */
struct job *job_add_child(struct job *job, const struct tool *tool, const char *const *arguments);

/* The same, by one of the tool's names. */
struct job *job_add_child_named(struct job *job, const struct tool *tool, const char *name,
				const char *const *arguments);
/* Passes on the result of a job's step, unless it is a child job: a failure then drops it. */
int job_drop_if_failed(struct job *job, int err);
/* If the job was dropped, records why as the latest failure, and returns -err. */
int job_recall_failure(const struct job *job, int err);

/* What the user asked of the run. */
struct user_run_options {
	enum format format;
	u64 duration, interval;
};

/* When preparing. Without a command, the run lasts `default_duration` unless the user says. */
int job_become_parent(struct job *job, u64 default_duration, struct user_run_options *options);
/* When preparing: child jobs report this often, unless they report once. */
void job_set_child_interval(struct job *job, u64 child_interval);

/*
 * For a parent that runs for months and seldom writes. The loop then wakes only a few
 * times a second, and neither notes nor losses are told: they are for its own reports.
 */
void job_be_quiet(struct job *job);
/* When preparing: its jobs' tables get at most so many entries, unless the user says. */
void job_cap_maps(struct job *job, u32 entries);
/* When preparing: its jobs are many and their events few, so their ring buffers grow little with
 * the CPUs. */
void job_keep_rings_small(struct job *job);
/* Tells the user all the same, unless stderr is full. It is not in the summary. */
void job_tell(struct job *job, const char *format, ...) PRINTF_LIKE(2);
/* Moves the run's notes to the end of `notes`, so that they can be made again. */
void job_take_notes(struct job *job, string_vec *notes);
/* When configuring: no child job attaches to system calls, and each misses what they would tell. */
void job_spare_system_calls(struct job *job);
/* Ends the interval of a child job that is `on_demand`. It may be asked again after a failure. */
int job_report_now(struct job *child);

struct job_losses {
	u64 lost, unmatched; /* the second is a part of the first */
	u64 written;	     /* 0 if the records do not tell */
	bool is_inexact;
};

/* Since the run began. */
struct job_losses job_losses(const struct job *job);
/* Their share of all events, or 100 if that is not known. */
double losses_percent(struct job_losses losses);
bool losses_are_negligible(struct job_losses losses);

/* For a tool of RECORD_NONE, which does not use the run's output: what the user asked for. */
const struct output_options *job_output_options(const struct job *job);

/* When preparing: the format, unless the options or the file's extension name one. */
int job_default_format(struct job *job, enum format format);
/* For a tool that passes its child jobs' records on. Open from the begin stage. */
struct output *job_output(const struct job *job);
bool job_output_is_stalled(const struct job *job);
/* --buffer-size, or 0. */
u64 job_buffer_size(const struct job *job);

/* Closes a child job's window for a time, in which it starts nothing new; or opens it again. */
int job_rest(struct job *job, bool rests);
/* Takes in all that is in the run's ring buffers now. */
void job_drain_rings(const struct job *job);
/* For a tool that loads another object beside its own. */
struct shared_maps *job_shared_maps(const struct job *job);

/* So far. A parent job's run says none of its notes on stderr. */
const struct summary *job_summary(const struct job *job);
void job_write_incident(struct job *job, const struct incident *incident);
