// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funcslower.h"
#include "common/loader/generation.h"
#include "common/record/cell.h"
#include "common/run/stacks.h"
#include "tools/probe/lib/programs.h"

struct state {
	struct probes probes;
	struct funcslower_config config;
	u64 min_by_us;
	bool in_us, has_arguments, clock, elapsed, user_stack, kernel_stack;
	VEC(struct call_layout) layouts; /* by attach point */
	struct buf arguments;
};

struct row {
	struct slow_call call;
	const char *function;
	struct cell result;
	struct words arguments;
};

BPF_IMAGE(funcslower);

static const struct opt opts[] = {
	OPT_THRESHOLD('m', "min-ms", "MS", struct state, config.min_ns, "ms",
		      "only calls that take this long (1); 0 shows all"),
	OPT_THRESHOLD('u', "min-us", "US", struct state, min_by_us, "us",
		      "the same, with times in microseconds"),
	OPT_UINT('a', "arguments", "N", struct state, config.arguments, 0, CALL_ARGUMENTS,
		 "show this many arguments, in hex"),
	OPT_FLAG('T', "time", struct state, clock, "add the time of day"),
	OPT_FLAG('t', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('U', "user-stack", struct state, user_stack, "add the user stack"),
	OPT_FLAG('K', "kernel-stack", struct state, kernel_stack, "add the kernel stack"),
	OPT_PROBES_REGEX('r', struct state, probes),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_REFUSED('f', "folded",
		    "stackcount -f gives folded stacks, and --json has each slow call's"),
	{},
};

static const struct column columns[] = {
	COLUMN_CLOCK(struct row, call.header, SHOWN_IF(struct state, clock)),
	COLUMN_ELAPSED(struct row, call.header, SHOWN_IF(struct state, elapsed)),
	COLUMN_COMM(struct row, call.header),
	COLUMN_PID(struct row, call.header),
	COLUMN(struct row, call.latency, COL_UINT, "latency_ns", "LAT(ms)", 9, SCALED(NS_PER_MS, 2),
	       HIDDEN_IF(struct state, in_us), UNTIL_TIME),
	COLUMN(struct row, call.latency, COL_UINT, NULL, "LAT(us)", 9, SCALED(NS_PER_US, 2),
	       SHOWN_IF(struct state, in_us)),
	COLUMN(struct row, result, COL_CELL, "retval", "RVAL", 18),
	COLUMN(struct row, function, COL_STRING, "function", "FUNC", 0, IN_NAME(" ")),
	COLUMN(struct row, arguments, COL_WORDS, "args", "ARGS", 0,
	       SHOWN_IF(struct state, has_arguments)),
	{},
};

static const struct example examples[] = {
	{ "vfs_write", "calls that take a millisecond or more" },
	{ "-u 100 -a 2 -p 812 c:open c:fsync", "with their first two arguments" },
	{ "-m 10 -U ./server:handle_request", "and their stacks" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->in_us = state->min_by_us != UNKNOWN;
	if (state->in_us && state->config.min_ns != UNKNOWN)
		job_note(job, "-m and -u both set the threshold, so -u replaces -m");
	if (state->in_us)
		state->config.min_ns = state->min_by_us;
	else if (state->config.min_ns == UNKNOWN)
		state->config.min_ns = NS_PER_MS;
	state->has_arguments = state->config.arguments;
	state->probes.with_returns = true;
	job_take_stacks(job, state->user_stack, state->kernel_stack);
	return 0;
}

static void lay_out_calls(struct job *job, size_t first)
{
	struct state *state = job->state;
	u32 told = ~0U;

	state->layouts.len = first;
	while (state->layouts.len < state->probes.points.list.len) {
		struct attach_point *point = &state->probes.points.list.at[state->layouts.len];
		struct expr_point expr_point = programs_expr_point(point);

		point->id = state->layouts.len;
		vec_push(&state->layouts, call_layout_of(&expr_point, state->config.arguments));
		if (point->clone && told != point->spec_index) {
			programs_note_clone(job, point);
			told = point->spec_index;
		}
		if (state->has_arguments && !expr_point.prototype && !point->clone)
			job_note(
				job,
				"where a function's types are not known, its arguments are its general registers in turn: a floating-point number takes none, and a struct up to two. trace takes a signature");
	}
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	lay_out_calls(job, 0);
	object_resize(&job->object, MAP_kept_by_point, probes_capacity(&state->probes));
	return object_configure(&job->object, &state->config);
}

static int attach(struct job *job)
{
	struct state *state = job->state;
	VEC(struct kept_arguments) kept = {};
	int err;

	vec_for_each(layout, &state->layouts)
		vec_push(&kept, layout->kept);
	err = object_fill_array(&job->object, MAP_kept_by_point, kept.at, kept.len,
				sizeof(*kept.at));
	vec_free(&kept);
	return err;
}

static int adopt(struct job *job, size_t first)
{
	lay_out_calls(job, first);
	return attach(job);
}

/* A register holds anything at all beyond its value. */
static u64 low_bytes(u64 word, u32 size)
{
	return expr_field(word, 0, 8ULL * size, false);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct state *state = job->state;
	struct row row = { *(const struct slow_call *)data };
	const struct call_layout *layout = &state->layouts.at[row.call.function];

	state->arguments.len = 0;
	for (u32 i = 0; i < layout->kept.count; i++) {
		if (layout->sizes[i])
			buf_printf(&state->arguments, "0x%llx",
				   low_bytes(row.call.arguments[i], layout->sizes[i]));
		else
			buf_puts(&state->arguments, "[unreadable]");
		buf_putc(&state->arguments, 0);
	}
	row.function = state->probes.points.list.at[row.call.function].name;
	row.result = (struct cell){ layout->result_size ? CELL_HEX : CELL_NULL,
				    .uint = low_bytes(row.call.result, layout->result_size) };
	row.arguments = (struct words){ state->arguments.data, state->arguments.len };
	job_emit_with_stack(job, &row, &row.call.owner);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	u64 quick = 0;
	int err = generation_take_sum(&job->object, MAP_quick_calls, 0, &quick);

	if (quick && !job->records)
		job_note(job, "%llu call%s took less than the threshold", quick, plural(quick));
	state->probes.explains_empty = quick;
	return err;
}

static int release(struct job *job)
{
	struct state *state = job->state;

	vec_free(&state->layouts);
	buf_free(&state->arguments);
	return 0;
}

const struct tool funcslower_tool = {
	.name = "funcslower",
	.summary = "each slow call of a kernel or user function",
	.cost = "twice " PROBES_COST,
	.subject = "slow calls",
	.if_empty = "-m 0 shows all calls, if there are any",
	.examples = examples,
	.shape = &event_shape,
	.takes_stacks = true,
	.bpf = &funcslower_image,
	.opts = opts,
	.operands = "FUNCTION...",
	.trial = PROBES_TRIAL_FUNCTION,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .config.min_ns = UNKNOWN,
				     .min_by_us = UNKNOWN,
				     .probes.follow.adopt = adopt },
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = attach,
		    .conclude = conclude,
		    .release = release },
	.event = event,
};
