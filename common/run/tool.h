/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A tool is a constant descriptor and a few callbacks. It never parses argv, prints, sleeps,
 * handles signals or exits. docs/developers/writing-a-tool.md walks through one.
 */
#pragma once

#include "bpf/abi/stack.h"
#include "common/base/error.h"
#include "common/cli/help.h"
#include "common/loader/ring.h"
#include "common/record/schema.h"
#include "common/run/consumer.h"
#include "common/run/part.h"
#include "common/scope/scope.h"
#include "common/sys/hold.h"

/* What all tools of one kind have in common. */
struct shape {
	enum record_kind kind;
	const struct positional *positionals;
	size_t state_size;
	struct part part;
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
	const char *if_full;  /* what it means for the result if its BPF has called
				 overflow(OVERFLOW_OWN) */
	const char *unscoped; /* if it is about no task: why its command line takes no scope */
	const struct example *examples;
	const struct shape *shape;
	const struct object_image *bpf; /* NULL if it works through other tools */
	const struct opt *opts;
	const struct positional *positionals; /* in place of its shape's */
	const char *operands; /* what --help calls them, if all positionals go to job->operands */
	const char *const *trial; /* arguments with which doctor tries it, ended by NULL */
	bool urgent;		  /* it is for hosts with no CPU to spare, so it runs at nice -20 */
	bool instant;		  /* it traces nothing, and reports at once */
	const struct column *columns;
	/* Of the column that counts a table's events, if not "count"; "" if none does. */
	const char *count_key;
	bool takes_stacks; /* its BPF includes stack.h: see common/run/stacks.h */
	enum unit unit;
	size_t state_size;
	const void *defaults; /* the state before options, if it is not all zero */
	struct part_use parts[TOOL_PARTS_MAX];
	struct stages stages;

	/*
	 * Gets each record of the ring buffer `events`. An event tool turns it into a row for
	 * job_emit().
	 */
	void (*event)(struct job *job, const void *data, size_t size);
	/* Gets SIGUSR1, which ends any other tool. */
	void (*user_signal)(struct job *job);
	/* Of a histogram tool: turns a key from BPF into a row of `row_size` bytes. */
	void (*describe)(struct job *job, const void *key, void *row);
	/* Of a table tool: the same for a key and its value. Returns the row's weight. */
	u64 (*tabulate)(struct job *job, const void *key, const void *value, void *row);
	size_t key_size, row_size;
	/* of the ring buffer `events`, or else that of stacks, if the usual is too small */
	u64 buffer_size;
};

/* How a job takes stacks. */
struct stack_options {
	struct stack_config config;
	bool debuginfod, no_inlines, lines;
	struct attach_points *points; /* if it has probes, whose files are read in advance */
};

/* One tool in one run. */
struct job {
	const struct tool *tool;
	struct run *run;
	struct job *parent; /* that added it to the run; NULL if the user did */
	void *state, *shape_state;
	struct part_use parts[JOB_PARTS_MAX + 1]; /* ended by {} */
	string_vec operands;
	const struct object_image *bpf; /* the tool's, unless it chooses another when preparing */
	struct view view;
	struct column *labelled_columns; /* the tool's and those of --origin, or NULL */
	struct object object;
	struct ring events;
	struct stack_options stacks;
	struct cgroup_names cgroups;
	VEC(struct subscription) subscriptions;
	char *failure, *fix; /* why a child job was dropped from the run */
	u64 buffer_size;     /* of its ring buffer, unless the user says; 0 for the usual */
	u64 lost, lost_by[LOSS_REASONS];
	u64 lost_in_bpf[LOSS_REASONS]; /* the part of those that its object has counted */
	u64 lost_before[LOSS_REASONS]; /* and the part that earlier intervals have carried */
	u64 events_written;	       /* that its records stand for; 0 if they do not tell */
	struct in_flight in_flight;
	/* A tool that drops records in user space sets these when configuring. */
	const struct opt_regex *name_filter; /* of tasks' names; or NULL */
	bool has_other_filter;
	bool loss_is_inexact; /* and a note has said why */
	bool reports_once;    /* at the end, whatever the interval */
	bool on_demand;	      /* it reports at job_report_now(), and does little in between */
	bool has_generations; /* though it writes events, for a parent that takes its tables */
	bool whole_host;      /* a child job that ignores the scope, and makes no notes */
	bool keyed;	      /* histograms are split by key */
	u64 interval;	      /* the run's, unless set when preparing; 0 for one report */
	u64 child_interval;   /* for its child jobs, in place of the run's */
	u64 closed_at;	      /* when the interval being reported ended, by BPF's clock */
	u32 generation;	      /* being reported */
	u64 span_ns;	      /* the time that this report covers */
	u64 reported_ns;      /* and all reports so far */
	u64 records;	      /* written so far */
};

const struct kernel *job_kernel(const struct job *job);
struct scope *job_scope(const struct job *job);
/* From the begin stage on: for file descriptors and timers of its own. */
struct loop *job_loop(const struct job *job);
/* The file that follows "--", or NULL. Known from the configure stage on. */
const char *job_command_path(const struct job *job);
/* When attaching: stops that command on its way through its loader. */
void job_hold_command(struct job *job, struct hold hold);
/* --map-size, or 0. */
u32 job_map_size(const struct job *job);
/* Whether this holds for the object of any job that is still in the run. */
bool job_any_object(const struct job *job, bool (*holds)(const struct object *object));
/* The user has all that was asked for. */
void job_end_run(struct job *job);

/* Tells the user now, and in the summary. Each text is said once. */
void job_note(struct job *job, const char *format, ...) PRINTF_LIKE(2);
/* The same for a text to free, or NULL. */
void job_take_note(struct job *job, char *text);
/* Says that some keys are summed as [other]. */
void job_note_overflow(struct job *job);
/* Of block requests, for the summary. The disk tools of one run all see the same ones. */
void job_set_retries(struct job *job, u64 retries);
/* Keeps bpflight's own process out of the scope. */
void job_skip_self(struct job *job);

/* When configuring: names cgroups by this hierarchy, if it is not NULL. Returns it for BPF. */
struct cgroup_hierarchy job_name_cgroups(struct job *job, const struct cgroup_mount *mount);
/* NULL for id 0, or with no hierarchy. */
const char *job_cgroup_name(struct job *job, u64 id);
/* Counts events that user space had to drop. */
void job_lose(struct job *job, enum loss_reason reason, u64 events);
/*
 * From the emit_unfinished stage on: counts an operation that began at `since`, by BPF's clock, and
 * has not ended. Its time is in no record, and a hang would otherwise look like an idle host.
 */
void job_in_flight(struct job *job, u64 since);
/* The same for a kind that is always under way somewhere: only if it has lasted 100 ms. */
void job_in_flight_if_stalled(struct job *job, u64 since);
/* When preparing: report this often, unless the user or the format says otherwise. */
void job_default_interval(struct job *job, u64 interval);
/* When preparing: stop after this long, unless there is a duration, an interval or a command. */
void job_default_duration(struct job *job, u64 duration);
/* Whether the run may well end sooner than this. One with a command and no set length may. */
bool job_may_be_shorter(const struct job *job, u64 length);
/* When preparing: as --format csv. */
void job_choose_csv(struct job *job);

/* For a tool that makes its own records, in place of its shape. */
void job_write(struct job *job, const struct record *record);
/* Says so if a table that had `rows` was truncated to `limit`. */
void job_mark_truncated(struct job *job, size_t limit, size_t rows);
/* A line under the report, in text alone. */
void job_remark(struct job *job, const char *line);
/* Writes an extra table under the report. */
void job_write_extra_table(struct job *job, const struct column *columns, const void *rows,
			   size_t count, size_t row_size);

/* Of the event shape. */
void job_emit(struct job *job, const void *row);
/* When preparing: as if --count-by had named these fields. */
void job_count_by(struct job *job, const char *fields);
/* Known once it has been prepared. */
bool job_counts_by(const struct job *job, const char *field);

/* Of the table and top shapes: adds a row to the report. The largest come first. */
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
		OPT_REFUSED(0, "mntnsmap", "use --container NAME")
#define OPT_BCC_CGROUP OPT_ALIAS('c', NULL, "cgroup")

/* For a tool whose one positional is --duration. */
extern const struct positional duration_positionals[];
