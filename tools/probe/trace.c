// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <limits.h>
#include <unistd.h>

#include "common/base/parse.h"
#include "common/loader/generation.h"
#include "common/run/stacks.h"
#include "tools/probe/lib/aggregate.h"

#define KEY_HEAD_SIZE (sizeof(struct expr_record) - offsetof(struct expr_record, slot))

struct state {
	struct probes probes;
	struct trace_config config;
	struct programs programs;
	struct trace_aggregate aggregate;
	struct trace_totals totals; /* of all reports */
	const char *name_part, *message_part, *headers;
	u32 string_size;
	u64 max_events, events;
	bool clock, elapsed, with_cpu, offsets;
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
	OPT_LIST(
		0, "count-by", "EXPRS", struct state, aggregate.count_by,
		"count in the kernel, by these expressions, such as comm,arg1, function, ustack or kstack"),
	OPT_LIST(0, "sum", "EXPRS", struct state, aggregate.lists[MEASURE_SUM],
		 "also add each of these up, and rank by the first"),
	OPT_LIST(0, "minimum", "EXPRS", struct state, aggregate.lists[MEASURE_MIN],
		 "also keep the least of each"),
	OPT_LIST(0, "maximum", "EXPRS", struct state, aggregate.lists[MEASURE_MAX],
		 "also keep the greatest of each"),
	OPT_LIST(0, "mean", "EXPRS", struct state, aggregate.lists[MEASURE_MEAN],
		 "also give the mean of each"),
	OPT_LIST(0, "hist", "EXPRS", struct state, aggregate.lists[MEASURE_HIST],
		 "a histogram of each; with --count-by, one for each key"),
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
	OPT_FLAG('U', "user-stack", struct state, aggregate.user_stack, "add the user stack"),
	OPT_FLAG('K', "kernel-stack", struct state, aggregate.kernel_stack, "add the kernel stack"),
	OPT_FLAG('a', "address", struct state, offsets, "add each frame's file and offset"),
	OPT_LIST('I', "include", "HEADER", struct state, headers,
		 "no change: the kernel's types are known without headers"),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_ALIAS(0, "min", "minimum"),
	OPT_ALIAS(0, "max", "maximum"),
	OPT_ALIAS(0, "avg", "mean"),
	OPT_ALIAS('L', NULL, "tid"),
	OPT_ALIAS('c', "cgroup-path", "cgroup"),
	OPT_REFUSED('S', "include-self",
		    "bpflight would trace its own output; a second bpflight can trace the first"),
	OPT_REFUSED('u', "unix-timestamp", "--json has each event's time"),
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
	COLUMN(struct row, function, COL_STRING, "function", "FUNC", -16, IN_NAME(" ")),
	COLUMN(struct row, message, COL_STRING, "message", "-", 0, IN_NAME(" ")),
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
	{ "c:malloc --count-by ustack --sum arg1 --maximum arg1 -p 812", "by stack" },
	{ "'./server:handle \"%s\", r->peer->name'", "a program's own types, from its DWARF" },
	{},
};

static int check_options(const struct state *state)
{
	const struct trace_aggregate *aggregate = &state->aggregate;
	bool summarises = state->config.summarises;

	if (aggregate->rows && !state->config.has_table)
		return fail(EUSAGE,
			    summarises ? "a histogram has all its rows, so --hist takes no --rows"
				       : "--rows needs --count-by");
	if (aggregate->by_message && aggregate->count_by)
		return fail(EUSAGE, "-A and --count-by both choose the keys: give one");
	if (summarises && (state->max_events || state->name_part || state->message_part))
		return with_fix(fail(EUSAGE, "-M, -n and -f apply only to events"),
				"use --duration, --comm or a condition");
	return 0;
}

/*
 * The kernel's are named from its include directories, so one that is a file here is the user's
 * own.
 */
static void note_headers(struct job *job, const char *list)
{
	string_vec headers = {};

	list_split(list, &headers);
	vec_for_each(header, &headers)
		if (!access(*header, F_OK))
			job_note(
				job,
				"%s is not read: types come from the kernel's BTF and a program's DWARF",
				*header);
	strings_free(&headers);
}

static int prepare(struct job *job)
{
	struct state *state = job->state;
	struct trace_aggregate *aggregate = &state->aggregate;
	int err;

	aggregate->programs = &state->programs;
	aggregate->config = &state->config;
	state->probes.has_programs = true;
	note_headers(job, state->headers ?: "");
	err = trace_aggregate_prepare(aggregate, job) ?: check_options(state);
	if (aggregate->user_stack || aggregate->kernel_stack)
		job->bpf = &trace_stacks_image;
	job_take_stacks(job, aggregate->user_stack, aggregate->kernel_stack);
	job->view.style.offsets = state->offsets;
	if (state->config.summarises) {
		job->buffer_size = RING_BYTES_MIN;
		job->view.timestamp = state->clock;
	}
	return err;
}

static u32 largest_key(const struct job *job)
{
	const struct state *state = job->state;
	u32 size = 0;

	if (!state->config.summarises)
		return 0;
	vec_for_each(program, &state->programs.by_point)
		size = MAX(size, program->data_size);
	return size + (job->view.with_stacks ? sizeof(struct trace_stacks) : 0);
}

static int size_maps(struct job *job)
{
	struct state *state = job->state;
	u32 key_data_size = largest_key(job);

	if (state->probes.awaits_match && state->config.summarises)
		key_data_size = MAX(key_data_size, TRACE_KEY_SIZE_MAX - KEY_HEAD_SIZE);
	if (KEY_HEAD_SIZE + key_data_size > TRACE_KEY_SIZE_MAX)
		return with_fix(fail(EUSAGE, "these keys take %u bytes, and there is room for %zu",
				     key_data_size, TRACE_KEY_SIZE_MAX - KEY_HEAD_SIZE),
				"count by fewer, or lower --string-size");
	state->config.key_data_size = key_data_size;
	state->aggregate.key_size = KEY_HEAD_SIZE + key_data_size;
	object_resize(&job->object, MAP_ops, programs_op_capacity(&state->programs, job));
	object_resize(&job->object, MAP_plans, probes_capacity(&state->probes));
	object_set_sizes(&job->object, MAP_by_key, state->aggregate.key_size,
			 trace_count_size(&state->config));
	object_set_sizes(&job->object, MAP_hists_by_key, state->aggregate.key_size,
			 sizeof(struct hist_octave));
	if (!state->config.has_table)
		object_resize(&job->object, MAP_by_key, 1);
	if (state->config.nr_measures == state->config.nr_statistics)
		object_resize(&job->object, MAP_hists_by_key, 1);
	return 0;
}

static int compile(struct job *job, size_t first)
{
	struct state *state = job->state;
	bool has_message = !state->config.summarises || state->aggregate.by_message;
	struct expr_request request = { .keys = has_message ? NULL
							    : buf_str(&state->aggregate.keys),
					.string_size = state->string_size };

	for (u32 i = 0; i < state->config.nr_measures; i++)
		request.measures[i] = state->aggregate.measures.at[i];
	return programs_compile(&state->programs, job, request, first);
}

static int configure(struct job *job)
{
	struct state *state = job->state;
	int err = compile(job, 0) ?: size_maps(job);

	return err ?: object_configure(&job->object, &state->config);
}

static int attach(struct job *job)
{
	struct state *state = job->state;
	VEC(struct trace_plan) plans = {};
	VEC(struct expr_op) ops = {};
	int err;

	vec_for_each(program, &state->programs.by_point) {
		vec_push(&plans,
			 (struct trace_plan){ ops.len, program->data_size,
					      state->probes.points.list.at[plans.len].with_return,
					      program->kept });
		vec_for_each(op, &program->ops)
			vec_push(&ops, *op);
	}
	err = object_fill_array(&job->object, MAP_plans, plans.at, plans.len, sizeof(*plans.at))
		      ?: object_fill_array(&job->object, MAP_ops, ops.at, ops.len, sizeof(*ops.at));
	vec_free(&plans);
	vec_free(&ops);
	return err;
}

static int adopt(struct job *job, size_t first)
{
	struct state *state = job->state;
	int err = compile(job, first);

	if (!err && largest_key(job) > state->config.key_data_size)
		err = fail(E2BIG, "its keys take more room than was set aside at the start");
	err = err ?: attach(job);
	if (err)
		programs_truncate(&state->programs, first);
	return err;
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
	row.function = state->probes.points.list.at[row.record.point_id].name;
	row.message = buf_str(&state->message);
	row.values = (struct words){ state->values.data, state->values.len };
	row.unreadable = row.record.failed;
	if (!is_wanted(state, &row))
		return;
	job_emit_with_stack(job, &row, &row.record.owner);
	if (++state->events == state->max_events)
		job_end_run(job);
}

static int report(struct job *job)
{
	struct state *state = job->state;

	state->totals.other = (struct trace_count){};
	return generation_take_totals(&job->object, job->generation, &state->totals)
		       ?: trace_aggregate_report(&state->aggregate, job, &state->totals.other);
}

static int extra_table(struct job *job)
{
	trace_aggregate_extra_table(&((struct state *)job->state)->aggregate, job);
	return 0;
}

static void note_hits(struct job *job, u64 count, const char *what)
{
	if (count)
		job_note(job, "%llu hit%s left out: %s", count, count == 1 ? " is" : "s are", what);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	int err = generation_take_totals(&job->object, job->generation, &state->totals);

	note_hits(job, state->totals.unreadable_conditions,
		  "the condition met memory that could not be read, or divided by zero");
	note_hits(job, state->totals.unreadable_measures,
		  state->config.nr_measures > 1
			  ? "a value could not be read, so they count only towards the others"
		  : !state->config.has_table ? "the histogram's value could not be read"
		  : state->config.kinds[0] == MEASURE_SUM ? "the value to sum could not be read"
							  : "the value could not be read");
	note_hits(job, state->totals.unplaced_measures,
		  "the keys of a later histogram found no room: raise --map-size");
	note_hits(job, state->totals.outlying_measures,
		  "a histogram has no negative values, and none from 2^51 on");
	if (state->totals.doubtful_signs)
		job_note(
			job,
			"in %llu hit%s, a value with no type was either a negative int or 2 to 4 GiB; down to -2^%d it counts as negative. Say which, as in (int)retval or (long)arg1",
			state->totals.doubtful_signs, plural(state->totals.doubtful_signs),
			GUESSED_INT_BITS);
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	trace_aggregate_free(&state->aggregate);
	programs_free(&state->programs);
	buf_free(&state->message);
	buf_free(&state->values);
	return 0;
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
	.defaults = &(struct state){ .string_size = 80, .probes.follow.adopt = adopt },
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .report = report,
		    .extra_table = extra_table,
		    .conclude = conclude,
		    .release = release },
	.event = event,
};
