/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a tool's records look like. Rows hold raw values; only sinks scale, format and escape. */
#pragma once

#include "bpf/abi/event.h"
#include "bpf/abi/load_config.h"
#include "common/base/hist.h"
#include "common/base/vec.h"
#include "common/record/frame.h"

enum column_type {
	COL_UINT,	  /* u32 or u64; a u64 that is UNKNOWN is null */
	COL_OCTAL,	  /* the same, but in octal in text */
	COL_HEX,	  /* the same, as a string that starts with 0x */
	COL_INT,	  /* s32 or s64 */
	COL_BOOL,	  /* bool */
	COL_CHARS,	  /* char[], which need not end in a NUL */
	COL_STRING,	  /* const char *; NULL is null */
	COL_WORDS,	  /* struct words */
	COL_ERROR,	  /* s32 errno, by name; 0 is null */
	COL_REAL,	  /* double; NAN is null */
	COL_CLOCK,	  /* u64 time from BPF, as HH:MM:SS */
	COL_TIME,	  /* u64 time from BPF, in RFC 3339; for JSON alone */
	COL_ELAPSED,	  /* u64 time from BPF, as seconds since the trace began */
	COL_REPORT_CLOCK, /* the report's time as HH:MM:SS, whatever the member */
	COL_CELL,	  /* struct cell */
};

#define UNKNOWN (~0ULL)

/* What a column of a table is. All but keys are metrics, and have a value in the [other] row. */
enum column_role {
	COLUMN_KEY,
	COLUMN_SUM,   /* adds up from one report to the next */
	COLUMN_LEVEL, /* does not: a maximum, a ratio, a size */
};

/* Whether a column is its event's duration, in nanoseconds, and which end the event's time is. */
enum column_span {
	SPAN_NONE,
	SPAN_UNTIL_TIME,
	SPAN_FROM_TIME,
};

/* Strings that each end in a NUL, except perhaps the last. */
struct words {
	const char *data;
	size_t size;
};

struct column {
	const char *key; /* in JSON and CSV; NULL for text alone */
	const char
		*title; /* in text; NULL to leave it out; "" for a remark that null leaves blank */
	int width;	/* in text; negative pads on the right, as in printf */
	enum column_type type;
	size_t offset, size;
	size_t switch_at; /* 1 + the offset of a bool in the tool's state, or 0 */
	bool null_when_off, switch_hides;
	bool of_labels; /* the member is in the record's container labels, not in its row */
	enum column_role role;
	u64 per; /* text divides by this, if it is set */
	int decimals;
	enum column_span span;
	/*
	 * JSON puts neighbours of one group in an object of that name, which is null if their first
	 * is. Their keys start with the name and '_', which it leaves out.
	 */
	const char *group;
	const char *in_name; /* if set: on a timeline, this and the value are part of the event's
				name */
};

#define COLUMN(row, member, type_, key_, title_, width_, ...)                                  \
	{                                                                                      \
		.key = (key_), .title = (title_), .width = (width_), .type = (type_),          \
		.offset = offsetof(row, member), .size = MEMBER_SIZE(row, member), __VA_ARGS__ \
	}
/* Text has this column only with the switch on. */
#define SHOWN_IF(state, member) .switch_at = (offsetof(state, member) + 1)
#define HIDDEN_IF(state, member) SHOWN_IF(state, member), .switch_hides = true
/* With the switch off, rows are not split by this column, so it has no value. */
#define SPLIT_IF(state, member) SHOWN_IF(state, member), .null_when_off = true
/* Text shows the number in a larger unit: SCALED(NS_PER_MS, 2). */
#define SCALED(per_, decimals_) .per = (per_), .decimals = (decimals_)
#define UNTIL_TIME .span = SPAN_UNTIL_TIME
#define FROM_TIME .span = SPAN_FROM_TIME
#define IN_NAME(before) .in_name = (before)
#define SUM .role = COLUMN_SUM
#define LEVEL .role = COLUMN_LEVEL

#define column_for_each(column, view)                                                     \
	for (const struct column *(column) = (view)->columns; (column) && (column)->size; \
	     (column)++)

enum record_kind {
	RECORD_EVENT, /* its row starts with a struct event_header */
	RECORD_ROW,
	RECORD_HIST, /* its row holds the keys */
	RECORD_STACK,
	RECORD_INCIDENT, /* the one record of a run */
	RECORD_NONE,	 /* it has none: it only consumes those of its child jobs */
};

enum unit {
	UNIT_SAMPLES,
	UNIT_NS,
	UNIT_BYTES,
	UNIT_TASKS,
	UNIT_EVENTS,
	UNIT_NONE, /* a number of the user's choosing */
};

const char *unit_name(enum unit unit);

/* Small integers: a histogram has a row for each, not for each power of two. */
static inline bool unit_is_linear(enum unit unit)
{
	return unit == UNIT_TASKS;
}

struct stack_style {
	bool delimited;	 /* a frame between the user and kernel parts */
	bool annotated;	 /* suffixes for the kinds of frame, and the state as a last frame */
	bool offsets;	 /* in text: each frame's module and offset */
	bool lines;	 /* a frame's source line is part of its name */
	bool by_thread;	 /* text names the thread, not the process */
	bool with_state; /* the state as a last frame, even in folded output */
	bool waker_only; /* the stack is the waker's alone */
};

/* How one tool's records are written in this run. */
struct view {
	const char *tool;
	const char *summary;
	enum record_kind kind;
	const char *type;	      /* of its records in JSON, if not their kind's */
	const struct column *columns; /* ended by {} */
	const void *switches;	      /* what SHOWN_IF() looks into */
	enum unit unit;
	u64 period_ns;	/* the CPU time that a sample stands for, if it does */
	bool timestamp; /* text starts each report with the clock */
	bool bcc_footer;
	bool redraw;	      /* on a terminal, each report replaces the last */
	bool running;	      /* in text, the reports' rows form one table */
	bool timed;	      /* each stack is one sample, taken at its record's time */
	bool with_stacks;     /* its events or histograms have a stack each */
	bool text_is_remarks; /* the tool lays out its own text, and records add none */
	bool has_extra_table; /* each report is followed by rows with other columns */
	u32 top;	      /* stacks become a table of this many functions */
	struct stack_style style;
	struct stack_query *query; /* which stacks to keep, and how to sum them; or NULL */
	const char *sample_type;   /* what a saved profile said that its values count, or NULL */
	const char *compared[2];   /* the names of the files before and after, in a comparison */
};

/* One task's side of a stack record. */
struct task_stack {
	u32 pid, tid;
	const char *comm;      /* NULL when the frames are all that is known */
	const char *interrupt; /* set when no task is to blame */
	struct frames user, kernel;
	const char *cut_by; /* why the user stack is not complete, or NULL */
};

/* Where a record's process runs. Any may be NULL. */
struct container_labels {
	const char *container, *unit;
	/* For people: the container's or pod's whole name, else the start of the id, else the unit.
	 */
	const char *name;
	const char *container_name, *pod_name, *pod_namespace;
};

struct stack {
	struct task_stack task;
	const struct task_stack *waker;
	const char *state; /* NULL unless the tool tells states apart */
	bool ongoing;
	bool baseline; /* from the "before" side of a comparison */
	u32 cpu;       /* of a timed sample */
	u64 value;
	u64 count;  /* of the things that make up the value, or 0 if that is not told */
	u64 events; /* the same, if it is known, but never written */
	const char *container_label; /* a root frame above the task's name, or NULL */
};

/* A timed stack that is a wait ended at its record's time, and its value is its length. */
static inline bool stack_is_wait(const struct view *view, const struct stack *stack)
{
	return view->unit == UNIT_NS && !(stack->state && streq(stack->state, "running"));
}

struct record {
	const void *row;
	const struct hist *hist;
	const struct stack *stack;
	const struct incident *incident;
	bool other; /* the sum of all whose keys found no room */
	const struct container_labels *labels;
	/*
	 * By BPF's clock: when an event happened, or when the interval that a total covers
	 * ended.
	 */
	u64 time;
};

struct named_count {
	const char *name;
	u64 count;
};

/* Operations that had begun and not ended when the trace did. */
struct in_flight {
	u64 count, max_ns;
};

struct summary {
	u64 duration_ns;
	struct in_flight in_flight;
	u64 retries; /* of block requests */
	bool has_retries;
	u64 lost_by[LOSS_REASONS];
	u64 lost_in_input; /* that saved profiles told of, without a reason */
	/* Of the user stacks unwound: "complete" first, then each way of not being so. */
	VEC(struct named_count) stacks;
	string_vec notes;
	/* What the run itself cost, by JSON key. */
	VEC(struct named_count) costs;
};

u64 summary_lost(const struct summary *summary);
const char *loss_key(enum loss_reason reason);
