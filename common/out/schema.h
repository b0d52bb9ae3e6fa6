/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a tool's records look like. Rows hold raw values; only sinks scale, format and escape. */
#pragma once

#include "bpf/lib/shared/event.h"
#include "bpf/lib/shared/runtime.h"
#include "common/base/frame.h"
#include "common/base/hist.h"
#include "common/base/vec.h"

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
	bool of_origin; /* the member is in the record's origin, not in its row */
	enum column_role role;
	u64 per; /* text divides by this, if it is set */
	int decimals;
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

/* Small whole numbers: a histogram has a row for each, not for each power of two. */
static inline bool unit_is_linear(enum unit unit)
{
	return unit == UNIT_TASKS;
}

struct stack_style {
	bool delimited;	 /* a frame between the user and kernel parts */
	bool annotated;	 /* suffixes for the kinds of frame, and the state as a last frame */
	bool offsets;	 /* in text: each frame's module and offset */
	bool by_thread;	 /* text names the thread, not the process */
	bool with_state; /* the state as a last frame, even in folded output */
	bool waker_only; /* the stack is the waker's alone */
};

/* How one tool's records are written in this run. */
struct view {
	const char *tool;
	const char *summary;
	enum record_kind kind;
	const struct column *columns; /* ended by {} */
	const void *switches;	      /* what SHOWN_IF() looks into */
	enum unit unit;
	u64 period_ns;	/* the CPU time that a sample stands for, if it does */
	bool timestamp; /* text starts each report with the clock */
	bool bcc_footer;
	bool redraw;	   /* on a terminal, each report replaces the last */
	bool running;	   /* in text, the reports' rows form one table */
	bool with_stacks;  /* its events or histograms have a stack each */
	bool supplemented; /* each report is followed by rows with other columns */
	u32 top;	   /* stacks become a table of this many functions */
	struct stack_style style;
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
struct origin {
	const char *container, *unit;
	const char *name; /* for people: the start of the container's id, else the unit */
};

struct stack {
	struct task_stack task;
	const struct task_stack *waker;
	const char *state; /* NULL unless the tool tells states apart */
	bool ongoing;
	bool baseline; /* from the "before" side of a comparison */
	u64 value;
	u64 count;	    /* of the things that make up the value, or 0 if that is not told */
	const char *origin; /* a root frame above the task's name, or NULL */
};

struct record {
	const void *row;
	const struct hist *hist;
	const struct stack *stack;
	const struct incident *incident;
	bool other; /* the sum of all whose keys found no room */
	const struct origin *origin;
};

struct tally {
	const char *name;
	u64 count;
};

struct summary {
	u64 duration_ns;
	u64 lost_by[LOSS_REASONS];
	/* Of the user stacks walked: "complete" first, then each way of not being so. */
	VEC(struct tally) stacks;
	string_vec notes;
	/* What the run itself cost, by JSON key. */
	VEC(struct tally) costs;
};

u64 summary_lost(const struct summary *summary);
const char *loss_key(enum loss_reason reason);
