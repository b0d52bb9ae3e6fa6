/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The runner: a list of tools over one window, one scope and one symbolizer. */
#pragma once

#include "common/out/output.h"
#include "common/run/cost.h"
#include "common/run/ending.h"
#include "common/run/loop.h"
#include "common/run/tool.h"
#include "common/sys/launch.h"

struct run_options {
	struct output_options output;
	u64 duration, interval, intervals;
	u64 default_interval;
	struct opt_number ready_fd;
	u64 buffer_size;
	u32 map_size, map_cap;
	const char *btf;
	bool debug, small_rings;
};

struct run {
	struct run_options options;
	VEC(struct job *) jobs; /* each child job comes before its parent */
	struct job *main_job;	/* the one whose command line the run has */
	struct loop loop;	/* open while it traces */
	struct scope scope;
	struct kernel kernel;
	struct shared_maps shared;
	struct stack_tracer *stacks;
	VEC(struct ring *) rings;
	struct output output;
	VEC(struct feed *) feeds;	  /* the output's subscriptions */
	u64 output_lost_by[LOSS_REASONS]; /* what their intervals have carried */
	struct summary summary;
	struct cost_meter cost;
	struct launch launch;
	struct inheritance inheritance;
	u64 lost_descendants[LOSS_REASONS], losses_said[LOSS_REASONS];
	u64 window_closed; /* by BPF's clock */
	u64 started;	   /* by the monotonic clock */
	u64 intervals_ended;
	bool streams_events, ticks_often;
	bool is_trial;	    /* it ends once it has attached */
	bool quiet;	    /* notes wait for the report */
	int progress_width; /* of the progress line on the terminal; 0 if there is none */
	u64 progress_second;
};

void run_init(struct run *run);
/* Adds a job whose records go to the output. The run owns it. */
struct job *run_add(struct run *run, const struct tool *tool);
/* Applies a command line to a job and its run. Returns 1 if it printed the help instead. */
int run_parse(struct job *job, int argc, char *const *argv);
/* Traces, reports, and returns the exit status. */
int run_execute(struct run *run);
/* Loads and attaches everything, to see that it works, and traces nothing. */
int run_trial(struct run *run);
void run_free(struct run *run);

/* The whole of `bpflight TOOL ...`; returns the exit status. */
int run_tool(const struct tool *tool, int argc, char *const *argv);

/* The rest is for the runner's own files, and for shapes. */

/* What a job gets beside its shape: if it has an `event` callback, and if it takes stacks. */
DECLARE_PART(ring, struct ring);
DECLARE_PART(stacks, struct stack_options);
/* Those that it declares, and then those of the runner; ended by {}. */
void tool_list_parts(const struct tool *tool, struct part_use list[JOB_PARTS_MAX + 1]);

extern const struct positional interval_positionals[];

/* A job with no consumers yet, which comes just before its parent, or with none, last. */
struct job *job_new(struct run *run, const struct tool *tool, struct job *parent);

/* Runs the report stage, between the consumers' `begin` and `end`. */
int job_write_report(struct job *job);
int job_write_interval(struct job *job, bool is_last);
/* Writes the record with the stack of an owner whose ids job_resolve_stack() has replaced. */
void job_write_with_stack(struct job *job, struct record record, const struct stack_owner *owner);
int job_report_hists(struct job *job);

int job_stage_at(struct job *job, size_t stage_offset);
#define job_stage(job, stage) job_stage_at(job, offsetof(struct stages, stage))
/*
 * Takes each job that is still in the run through a step, until one
 * fails that cannot be dropped.
 */
int run_each(struct run *run, int (*step)(struct job *job, size_t argument), size_t argument);
#define run_stage(run, stage) run_each(run, job_stage_at, offsetof(struct stages, stage))

static inline bool job_is_tracing(const struct job *job)
{
	return job->object.handle && !job->failure;
}

bool run_has_objects(const struct run *run);
/* From the start record to the summary. */
int run_trace(struct run *run, int *signal_number);

int run_open_window(struct run *run);
void run_add_interval_timers(struct run *run);
/* Closes the window, writes the last reports, and concludes each job. */
int run_end_last_interval(struct run *run);

/* The output as a consumer, in the order of a run. */
void run_output_subscribe(struct job *job);
/* Chooses the format, and with it the run's interval. Refuses what the format cannot hold. */
int run_output_prepare(struct run *run);
int run_output_open(struct run *run);
int run_output_start(struct run *run);
/* Writes what the reader takes now, and has the loop wake when it takes more. */
int run_output_flush(struct run *run);
/* Its reader is far behind. */
bool run_output_is_stalled(const struct run *run);
void run_output_note_empty(struct run *run);
int run_output_finish(struct run *run, struct ending *ending);
void run_output_free(struct run *run);

void job_count_events(struct job *job, const struct record *record);
/* Brings each job's losses, and the summary's, up to date. */
void run_read_losses(struct run *run);
/* Says on stderr what has been lost since the last call. */
void run_warn_of_losses(struct run *run);
void run_note_losses(struct run *run);

/* Takes a text to free, or NULL. There is a limit to how many are kept. */
void run_note(struct run *run, char *text);
/* The same without the limit, for the few that say that the result is not complete. */
void run_warn(struct run *run, char *text);
void run_note_overflow(struct run *run);
/* Call it last before the window closes: what ends after that is in no record. */
void job_list_in_flight(struct job *job);
void run_note_in_flight(struct job *job);
void run_note_empty(struct job *job);
/* It may be a pipe whose reader is stuck. */
bool stderr_is_writable(void);
void progress_banner(struct run *run);
void progress_show(struct run *run, u64 elapsed);
void progress_clear(struct run *run);
