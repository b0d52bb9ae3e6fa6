// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>

#include "common/run/aggregate.h"
#include "common/run/stacks.h"
#include "common/trace/generation.h"

#define KEY_HEAD_SIZE (sizeof(struct expr_record) - offsetof(struct expr_record, slot))
#define SMALLEST_RING 4096

struct state {
	struct probes probes;
	struct trace_config config;
	struct programs programs;
	struct aggregate aggregate;
	struct trace_totals totals; /* of all reports */
	const char *count_by, *sum, *hist, *name_part, *message_part;
	u32 string_size;
	u64 max_events, events;
	bool clock, elapsed, with_cpu, user_stack, kernel_stack, offsets;
	struct buf message, values;
};

struct row {
	struct expr_record record;
	const char *function, *message;
	struct words values;
	bool unreadable;
};

BPF_IMAGE(trace);
BPF_IMAGE(trace_stacks);

static const struct opt opts[] = {
	OPT_TEXT(0, "count-by", "EXPRS", struct state, count_by,
		 "count in the kernel, by these expressions, such as comm,arg1 or function"),
	OPT_TEXT(0, "sum", "EXPR", struct state, sum, "also add this up, and rank by it"),
	OPT_TEXT(0, "hist", "EXPR", struct state, hist,
		 "a histogram of this; with --count-by, one for each key"),
	OPT_FLAG('A', "aggregate", struct state, aggregate.by_message, "count equal messages"),
	OPT_UINT(0, "rows", "N", struct state, aggregate.rows, 0, UINT_MAX,
		 "keep a table's first N rows"),
	OPT_UINT('Z', "string-size", "N", struct state, string_size, 1, EXPR_STRING_MAX,
		 "bytes of each string (80)"),
	OPT_UINT('M', "max-events", "N", struct state, max_events, 1, ULLONG_MAX,
		 "stop after this many events"),
	OPT_TEXT('n', "name", "TEXT", struct state, name_part,
		 "only events of tasks whose name contains this"),
	OPT_TEXT('f', "msg-filter", "TEXT", struct state, message_part,
		 "only events whose message contains this"),
	OPT_FLAG('T', "time", struct state, clock, "add the time of day"),
	OPT_FLAG('t', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('C', "print_cpu", struct state, with_cpu, "add the CPU"),
	OPT_FLAG('U', "user-stack", struct state, user_stack, "add the user stack"),
	OPT_FLAG('K', "kernel-stack", struct state, kernel_stack, "add the kernel stack"),
	OPT_FLAG('a', "address", struct state, offsets, "add each frame's file and offset"),
	OPT_PROBES_MAX,
	OPT_ALIAS('L', NULL, "tid"),
	OPT_ALIAS('c', "cgroup-path", "cgroup"),
	OPT_REFUSED('S', "include-self",
		    "bpflight would trace its own output; a second bpflight can trace the first"),
	OPT_REFUSED('u', "unix-timestamp", "--json has each event's time"),
	OPT_REFUSED('I', "include", "the kernel's types are known without headers"),
	OPT_REFUSED('B', "bin_cmp", "compare bytes as numbers: *(uint32_t *)arg2 == 0x20544547"),
	OPT_REFUSED('s', "sym_file_list", "debug files are found by build id and debuglink"),
	OPT_REFUSED('b', "buffer-pages", "use --buffer-size"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, record.header, SHOWN_IF(struct state, clock)),
	COLUMN_ELAPSED(struct row, record.header, SHOWN_IF(struct state, elapsed)),
	COLUMN(struct row, record.cpu, COL_UINT, "cpu", "CPU", -3,
	       SHOWN_IF(struct state, with_cpu)),
	COLUMN_PID(struct row, record.header),
	COLUMN(struct row, record.header.tid, COL_UINT, NULL, "TID", -7),
	COLUMN_COMM(struct row, record.header),
	COLUMN(struct row, function, COL_STRING, "function", "FUNC", -16),
	COLUMN(struct row, message, COL_STRING, "message", "-", 0),
	COLUMN(struct row, values, COL_WORDS, "values", NULL, 0),
	COLUMN(struct row, unreadable, COL_BOOL, "unreadable", NULL, 0),
	{},
};

static const struct example examples[] = {
	{ "'vfs_read (arg3 > 4096) \"%s\", arg1->f_path.dentry->d_name.name'",
	  "large reads, by file" },
	{ "'r::tcp_v4_connect (retval < 0) \"%d\", retval'", "a function's failures" },
	{ "'t:sched:sched_process_exec \"%s\", args->filename'", "a tracepoint's field" },
	{ "t:raw_syscalls:sys_enter --count-by comm", "a table, counted in the kernel" },
	{ "c:malloc --hist arg1 -- ./server", "a histogram" },
	{},
};

static int check_options(const struct state *state)
{
	bool summarises = state->config.mode != TRACE_EVENTS;

	if (state->hist && (state->sum || state->aggregate.rows))
		return fail(
			EUSAGE,
			"a histogram has its sum and all its rows, so --hist takes neither --sum nor --rows");
	if (state->aggregate.by_message && state->count_by)
		return fail(EUSAGE, "-A and --count-by both choose the keys: give one");
	if (!summarises && state->aggregate.rows)
		return fail(EUSAGE, "--rows needs --count-by");
	if (summarises && (state->user_stack || state->kernel_stack))
		return with_fix(fail(EUSAGE, "only events have stacks"),
				"stackcount counts by stack");
	if (summarises && (state->max_events || state->name_part || state->message_part))
		return with_fix(fail(EUSAGE, "-M, -n and -f apply only to events"),
				"use --duration, --comm or a condition");
	return 0;
}

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct aggregate *aggregate = &state->aggregate;
	int err;

	state->config.mode = state->hist ? TRACE_HISTS
			     : state->count_by || state->sum || aggregate->by_message
				     ? TRACE_COUNTS
				     : TRACE_EVENTS;
	state->probes.has_programs = true;
	err = check_options(state) ?: probes_prepare(job);
	if (state->user_stack || state->kernel_stack)
		job->bpf = &trace_stacks_image;
	job_take_stacks(job, state->user_stack, state->kernel_stack);
	job->view.style.offsets = state->offsets;
	if (err || state->config.mode == TRACE_EVENTS)
		return err;
	job->buffer_size = SMALLEST_RING;
	job->view.timestamp = state->clock;
	aggregate->programs = &state->programs;
	aggregate->has_sum = state->config.has_sum = state->sum;
	aggregate->is_hist = state->hist;
	return aggregate_prepare(aggregate, job, state->count_by ?: "");
}

static int size_maps(struct job *job)
{
	struct state *state = job->state;
	u32 ops = 0, key_data_size = 0;

	vec_for_each(program, &state->programs.by_target) {
		ops += program->ops.len;
		if (state->config.mode != TRACE_EVENTS)
			key_data_size = MAX(key_data_size, program->data_size);
	}
	if (KEY_HEAD_SIZE + key_data_size > TRACE_KEY_SIZE_MAX)
		return with_fix(fail(EUSAGE, "these keys take %u bytes, and there is room for %zu",
				     key_data_size, TRACE_KEY_SIZE_MAX - KEY_HEAD_SIZE),
				"count by fewer, or lower --string-size");
	state->config.key_data_size = key_data_size;
	state->aggregate.key_size = KEY_HEAD_SIZE + key_data_size;
	probe_resize(&job->probe, "ops", ops);
	probe_resize(&job->probe, "plans", state->programs.by_target.len);
	probe_set_sizes(&job->probe, "by_key", state->aggregate.key_size,
			state->hist ? sizeof(struct hist_octave) : sizeof(struct trace_count));
	if (state->config.mode == TRACE_EVENTS)
		probe_resize(&job->probe, "by_key", 1);
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	bool has_message = state->config.mode == TRACE_EVENTS || state->aggregate.by_message;
	struct expr_request request = { .keys = has_message ? NULL : state->count_by ?: "", .measure = state->hist ?: state->sum, .string_size = state->string_size };

	return probes_configure(job) ?: programs_compile(&state->programs, job, request) ?: size_maps(job) ?: probe_configure(&job->probe, &state->config);
}

static int attach(struct job *job)
{
	struct state *state = job->state;
	VEC(struct trace_plan) plans = {};
	VEC(struct expr_op) ops = {};
	int err;

	vec_for_each(program, &state->programs.by_target) {
		vec_push(&plans, (struct trace_plan){
					 ops.len, program->data_size,
					 state->probes.targets.list.at[plans.len].with_return });
		vec_for_each(op, &program->ops)
			vec_push(&ops, *op);
	}
	err = probe_fill_array(&job->probe, "plans", plans.at, plans.len, sizeof(*plans.at))
		      ?: probe_fill_array(&job->probe, "ops", ops.at, ops.len, sizeof(*ops.at));
	vec_free(&plans);
	vec_free(&ops);
	return err ?: probes_attach(job);
}

static bool is_wanted(const struct state *state, const struct row *row)
{
	const char *comm = row->record.header.comm;

	return (!state->max_events || state->events < state->max_events) &&
	       (!state->name_part || memmem(comm, strnlen(comm, COMM_SIZE), state->name_part,
					    strlen(state->name_part))) &&
	       (!state->message_part || strstr(row->message, state->message_part));
}

static void event(struct job *job, const void *data, size_t size)
{
	struct state *state = job->state;
	struct row row = { *(const struct expr_record *)data };
	struct fetched fetched = programs_fetched(&state->programs, data, row.record.header.pid);

	state->message.len = state->values.len = 0;
	fetched_write_message(&fetched, &state->message);
	for (size_t i = 0; i < fetched.program->items.len; i++) {
		fetched_write_item(&fetched, i, &state->values);
		buf_putc(&state->values, 0);
	}
	row.function = state->probes.targets.list.at[row.record.target].name;
	row.message = buf_str(&state->message);
	row.values = (struct words){ state->values.data, state->values.len };
	row.unreadable = row.record.failed;
	if (!is_wanted(state, &row))
		return;
	job_emit_with_stack(job, &row, &row.record.owner);
	if (++state->events == state->max_events)
		probes_satisfy(job);
}

static int report(struct job *job)
{
	struct state *state = job->state;

	state->totals.other = (struct trace_count){};
	return generation_take_totals(&job->probe, job->generation, &state->totals)
		       ?: aggregate_report(&state->aggregate, job, state->totals.other);
}

static void note_hits(struct job *job, u64 count, const char *what)
{
	if (count)
		job_note(job, "%llu hit%s left out: %s", count, count == 1 ? " is" : "s are", what);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	int err = generation_take_totals(&job->probe, job->generation, &state->totals);

	note_hits(job, state->totals.unreadable_conditions,
		  "the condition met memory that could not be read, or divided by zero");
	note_hits(job, state->totals.unreadable_measures,
		  state->hist ? "the histogram's value could not be read"
			      : "the value to sum could not be read");
	note_hits(job, state->totals.outlying_measures,
		  "a histogram has no negative values, and none from 2^51 on");
	return err ?: probes_conclude(job);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	aggregate_free(&state->aggregate);
	programs_free(&state->programs);
	buf_free(&state->message);
	buf_free(&state->values);
	return probes_release(job);
}

const struct tool trace_tool = {
	.name = "trace",
	.summary = "any function, tracepoint or USDT probe, with its arguments",
	.cost = PROBES_COST,
	.subject = "hits",
	.if_empty = "the condition may never hold, or " PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &uncounted_event_shape,
	.takes_stacks = true,
	.bpf = &trace_image,
	.opts = opts,
	.operands = "'PROBE [(CONDITION)] [\"FORMAT\", EXPR...]'...",
	.trial = PROBES_TRIAL,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .string_size = 80 },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .report = report,
		    .conclude = conclude,
		    .release = release },
	.event = event,
};
