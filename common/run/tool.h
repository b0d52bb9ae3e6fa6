/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A tool is a constant descriptor and a few callbacks. It never parses argv, prints, sleeps,
 * handles signals or exits. docs/writing-a-tool.md walks through one.
 */
#pragma once

#include "bpf/lib/shared/stack.h"
#include "common/base/error.h"
#include "common/cli/help.h"
#include "common/out/schema.h"
#include "common/trace/ring.h"
#include "common/trace/scope.h"

struct job;

/* All are optional. In each stage the tool's callback comes before its shape's. */
struct stages {
	/* Checks the options, and sets up the view. It has no privileges or kernel yet. */
	int (*prepare)(struct job *job);
	/* Sets constants and chooses programs, before they are loaded. */
	int (*configure)(struct job *job);
	/* Attaches what is not a tracepoint. The window is still closed. */
	int (*attach)(struct job *job);
	/* The window has just opened. */
	int (*begin)(struct job *job);
	/* Runs a few times a second. */
	int (*tick)(struct job *job);
	/* A report is due: the last chance to add to it. */
	int (*flush)(struct job *job);
	/*
	 * The window has closed for good: emits what is still unfinished,
	 * before the last report.
	 */
	int (*sweep)(struct job *job);
	/* Writes the records of job->generation. */
	int (*report)(struct job *job);
	/* Calls job_supplement(), if view.supplemented is set. */
	int (*supplement)(struct job *job);
	/* The trace is over: adds notes to the summary. */
	int (*conclude)(struct job *job);
	/* Runs even if an earlier stage failed or never ran. */
	int (*release)(struct job *job);
};

/* What all tools of one kind have in common. */
struct shape {
	enum record_kind kind;
	const char *title;
	const struct opt *opts;
	const struct positional *positionals;
	size_t state_size;
	struct stages stages;
};

extern const struct shape event_shape, hist_shape, table_shape, top_shape, stack_shape;
/* The event shape without --count-by, for a tool that counts in its own way. */
extern const struct shape uncounted_event_shape;

struct tool {
	const char *name;
	const char *const *aliases; /* ended by NULL; view.tool tells which name was used */
	const char *summary;
	const char *cost;
	const char *subject;  /* what it counts, in the plural: "no execs" */
	const char *if_empty; /* the likeliest reason for having seen none */
	const char *unscoped; /* if it is about no task: why its command line takes no scope */
	const struct example *examples;
	const struct shape *shape;
	const struct bpf_image *bpf; /* NULL if it works through other tools */
	const struct opt *opts;
	const struct positional *positionals; /* in place of its shape's */
	const char *operands; /* what --help calls them, if all positionals go to job->operands */
	const char *const *trial; /* arguments with which doctor tries it, ended by NULL */
	bool instant;		  /* it traces nothing, and reports at once */
	const struct column *columns;
	bool takes_stacks; /* its BPF includes stack.h: see common/run/stacks.h */
	enum unit unit;
	size_t state_size;
	const void *defaults; /* the state before options, if it is not all zero */
	struct stages stages;

	/*
	 * Gets each record of the ring `events`. An event tool turns it into a
	 * row for job_emit().
	 */
	void (*event)(struct job *job, const void *data, size_t size);
	/* Of a histogram tool: turns a key from BPF into a row of `row_size` bytes. */
	void (*describe)(struct job *job, const void *key, void *row);
	/* Of a table tool: the same for a key and its value. Returns the row's weight. */
	u64 (*tabulate)(struct job *job, const void *key, const void *value, void *row);
	size_t key_size, row_size;
	/* of the ring `events`, or else that of stacks, if the usual is too small */
	u64 buffer_size;
};

/* How a job takes stacks. */
struct stack_options {
	struct stack_config config;
	bool debuginfod;
	struct targets *targets; /* if it has probes, whose files are read in advance */
};

/* Takes a job's records in place of the output. */
struct observer {
	void (*record)(void *context, const struct view *view, const struct record *record);
	void *context;
};

/* One tool in one run. */
struct job {
	const struct tool *tool;
	struct run *run;
	void *state, *shape_state;
	string_vec operands;
	const struct bpf_image *bpf; /* the tool's, unless it chooses another when preparing */
	struct view view;
	struct column *labelled_columns; /* the tool's and those of --origin, or NULL */
	struct probe probe;
	struct ring events;
	struct stack_options stacks;
	struct cgroup_names cgroups;
	struct observer observer;
	char *failure, *fix; /* why an observed job was dropped from the run */
	u64 buffer_size;     /* of its ring, unless the user says; 0 for the usual */
	u64 lost;
	bool reports_once; /* at the end, whatever the interval */
	bool keyed;	   /* histograms are split by key */
	u32 generation;	   /* being reported */
	u64 span_ns;	   /* the time that this report covers */
	u64 reported_ns;   /* and all reports so far */
	u64 records;	   /* written so far */
};

const struct kernel *job_kernel(const struct job *job);
struct scope *job_scope(const struct job *job);
/* The file that follows "--", or NULL. Known from the configure stage on. */
const char *job_command_path(const struct job *job);

/* Tells the user now, and in the summary. Each text is said once. */
void job_note(struct job *job, const char *format, ...) PRINTF_LIKE(2);
/* Keeps bpflight's own process out of the scope. */
void job_skip_self(struct job *job);

/* When configuring: names cgroups by this hierarchy, if it is not NULL. Returns it for BPF. */
struct cgroup_hierarchy job_name_cgroups(struct job *job, const struct cgroup_mount *mount);
/* NULL for id 0, or with no hierarchy. */
const char *job_cgroup_name(struct job *job, u64 id);
/* Counts events that user space had to drop. */
void job_lose(struct job *job, enum loss_reason reason, u64 events);
/* When preparing: report this often, unless the user or the format says otherwise. */
void job_default_interval(struct job *job, u64 interval);
/* Writes a table under the report. */
void job_supplement(struct job *job, const struct column *columns, const void *rows, size_t count,
		    size_t row_size);

/* Of the event shape. */
void job_emit(struct job *job, const void *row);
/* When preparing: as if --count-by had named these fields. */
void job_count_by(struct job *job, const char *fields);
/* Known once it has been prepared. */
bool job_counts_by(const struct job *job, const char *field);

/* Of the table and top shapes: adds a row to the report. The heaviest come first. */
void job_add_row(struct job *job, const void *row, u64 weight);
/* The same for the sum of all whose keys found no room. */
void job_add_other_row(struct job *job, const void *row, u64 weight);
/* When preparing: keep this many rows. Text has a limit by default; other formats if asked. */
void job_limit_rows(struct job *job, u32 by_default, struct opt_number asked);
/* When preparing: a table tool reports histograms instead, with these keys and text rows. */
void job_show_hists(struct job *job, const struct column *columns, u32 scale);

/* The head of an event, as text columns. `header` names the row's struct event_header. */
#define COLUMN_CLOCK(row, header, ...) \
	COLUMN(row, header.time, COL_CLOCK, NULL, "TIME", -8, __VA_ARGS__)
#define COLUMN_ELAPSED(row, header, ...) \
	COLUMN(row, header.time, COL_ELAPSED, NULL, "TIME(s)", -8, __VA_ARGS__)
#define COLUMN_COMM(row, header) COLUMN(row, header.comm, COL_CHARS, NULL, "COMM", -16)
#define COLUMN_PID(row, header) COLUMN(row, header.pid, COL_UINT, NULL, "PID", -7)
/* The keys "errno" and "error", from an s32 that is 0 on success. */
#define COLUMNS_ERROR(row, member)                      \
	COLUMN(row, member, COL_INT, "errno", NULL, 0), \
		COLUMN(row, member, COL_ERROR, "error", NULL, 0)

/* BCC's filters by pinned map, and the letter that its C tools have for a cgroup. */
#define OPTS_BCC_MAPS                                     \
	OPT_REFUSED(0, "cgroupmap", "use --cgroup PATH"), \
		OPT_REFUSED(0, "mntnsmap", "use --container ID")
#define OPT_BCC_CGROUP OPT_ALIAS('c', NULL, "cgroup")
