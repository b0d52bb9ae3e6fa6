/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The runner: a list of tools over one window, one scope and one symbolizer. */
#pragma once

#include "common/out/output.h"
#include "common/run/cost.h"
#include "common/run/tool.h"
#include "common/sys/launch.h"

struct run_options {
	struct output_options output;
	u64 duration, interval, intervals;
	u64 default_interval;
	struct opt_number ready_fd;
	u64 buffer_size;
	u32 map_size;
	const char *btf;
	bool debug;
};

struct run {
	struct run_options options;
	VEC(struct job *) jobs;
	struct scope scope;
	struct kernel kernel;
	struct shared_maps shared;
	struct stack_tracer *stacks;
	VEC(struct ring *) rings;
	struct output output;
	struct summary summary;
	struct cost_meter cost;
	struct launch launch;
	struct inheritance inheritance;
	u64 slice; /* an interval for observed jobs alone */
	bool streams_events, ticks_often;
	bool satisfied;	    /* a tool has all that it was asked for */
	bool quiet;	    /* notes wait for the report */
	int progress_width; /* of the progress line on the terminal; 0 if there is none */
	u64 progress_second;
};

void run_init(struct run *run);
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
extern const struct stages ring_stages, stack_stages;
extern const struct opt unwind_opts[];
extern const struct positional interval_positionals[];

void job_write(struct job *job, const struct record *record);
/* Writes the record with the stack of an owner whose ids job_resolve_stack() has replaced. */
void job_write_with_stack(struct job *job, struct record record, const struct stack_owner *owner);
/* False if the stack never arrived; its events are then counted as lost. */
bool job_resolve_stack(struct job *job, struct stack_owner *owner, u64 events);
int job_report_hists(struct job *job);
/* Says so if a table that had `rows` was cut to `limit`. */
void job_mark_cut(struct job *job, size_t limit, size_t rows);

int job_stage_at(struct job *job, size_t stage_offset);
#define job_stage(job, stage) job_stage_at(job, offsetof(struct stages, stage))
/*
 * Takes each job that is still in the run through a step, until one
 * fails that cannot be dropped.
 */
int run_each(struct run *run, int (*step)(struct job *job, size_t argument), size_t argument);
#define run_stage(run, stage) run_each(run, job_stage_at, offsetof(struct stages, stage))
/* Passes on the result of a job's step, unless the job is observed: a failure then drops it. */
int job_excuse(struct job *job, int err);

static inline bool job_is_tracing(const struct job *job)
{
	return job->probe.object && !job->failure;
}

bool run_has_probes(const struct run *run);
void run_block_signals(struct run *run);
/* From the start record to the summary. */
int run_trace(struct run *run, int *signal_number);

/* Takes a text to free, or NULL. */
void run_note(struct run *run, char *text);
void run_note_losses(struct run *run);
void run_note_overflow(struct run *run);
void run_note_empty(struct job *job);
void progress_banner(struct run *run);
void progress_show(struct run *run, u64 elapsed);
void progress_clear(struct run *run);
