// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/funcslower.h"
#include "common/run/probes.h"
#include "common/run/stacks.h"

struct state {
	struct probes probes;
	struct funcslower_config config;
	u64 min_by_us;
	bool in_us, has_arguments, clock, elapsed, user_stack, kernel_stack;
	struct buf arguments;
};

struct row {
	struct slow_call call;
	const char *function;
	struct words arguments;
};

BPF_IMAGE(funcslower);

static const struct opt opts[] = {
	OPT_THRESHOLD('m', "min-ms", "MS", struct state, config.min_ns, "ms",
		      "only calls that take this long (1); 0 shows all"),
	OPT_THRESHOLD('u', "min-us", "US", struct state, min_by_us, "us",
		      "the same, with times in microseconds"),
	OPT_UINT('a', "arguments", "N", struct state, config.arguments, 0, ACTIVATION_ARGUMENTS,
		 "show this many arguments, in hex"),
	OPT_FLAG('T', "time", struct state, clock, "add the time of day"),
	OPT_FLAG('t', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('U', "user-stack", struct state, user_stack, "add the user stack"),
	OPT_FLAG('K', "kernel-stack", struct state, kernel_stack, "add the kernel stack"),
	OPT_PROBES_REGEX('r'),
	OPT_PROBES_MAX,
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
	       HIDDEN_IF(struct state, in_us)),
	COLUMN(struct row, call.latency, COL_UINT, NULL, "LAT(us)", 9, SCALED(NS_PER_US, 2),
	       SHOWN_IF(struct state, in_us)),
	COLUMN(struct row, call.result, COL_HEX, "retval", "RVAL", 18),
	COLUMN(struct row, function, COL_STRING, "function", "FUNC", 0),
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
	if (state->in_us)
		state->config.min_ns = state->min_by_us;
	state->has_arguments = state->config.arguments;
	state->probes.with_returns = true;
	job_take_stacks(job, state->user_stack, state->kernel_stack);
	return probes_prepare(job);
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	return probes_configure(job) ?: probe_configure(&job->probe, &state->config);
}

static void event(struct job *job, const void *data, size_t size)
{
	struct state *state = job->state;
	struct row row = { *(const struct slow_call *)data };

	state->arguments.len = 0;
	for (u32 i = 0; i < state->config.arguments; i++)
		buf_printf(&state->arguments, "0x%llx%c", row.call.arguments[i], 0);
	row.function = targets_name(&state->probes.targets, row.call.function);
	row.arguments = (struct words){ state->arguments.data, state->arguments.len };
	job_emit_with_stack(job, &row, &row.call.owner);
}

static int release(struct job *job)
{
	buf_free(&((struct state *)job->state)->arguments);
	return probes_release(job);
}

const struct tool funcslower_tool = {
	.name = "funcslower",
	.summary = "each slow call of a kernel or user function",
	.cost = "twice " PROBES_COST,
	.subject = "slow calls",
	.if_empty = "-m 0 shows all, unless " PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &event_shape,
	.takes_stacks = true,
	.bpf = &funcslower_image,
	.opts = opts,
	.operands = "FUNCTION...",
	.trial = PROBES_TRIAL_FUNCTION,
	.columns = columns,
	.state_size = sizeof(struct state),
	.defaults = &(struct state){ .config.min_ns = NS_PER_MS, .min_by_us = UNKNOWN },
	.stages = { .prepare = prepare,
		    .configure = configure,
		    .attach = probes_attach,
		    .conclude = probes_conclude,
		    .release = release },
	.event = event,
};
