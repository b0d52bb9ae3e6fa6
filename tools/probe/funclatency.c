// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/funclatency.h"
#include "tools/lib/probes.h"

struct state {
	struct probes probes;
	struct funclatency_config config;
	bool microseconds, milliseconds;
};

struct row {
	const char *function;
};

BPF_IMAGE(funclatency);

static const struct opt opts[] = {
	OPT_FLAG('F', "function", struct state, config.per_function,
		 "one histogram for each function"),
	OPT_FLAG('u', "microseconds", struct state, microseconds,
		 "rows in microseconds, not nanoseconds"),
	OPT_FLAG('m', "milliseconds", struct state, milliseconds, "rows in milliseconds"),
	OPT_FLAG('k', "kprobes", struct state, probes.points.avoids_fentry,
		 "use kprobes, even where fentry works"),
	OPT_PROBES_REGEX('r', struct state, probes),
	OPT_PROBES_MAX(struct state, probes),
	OPT_PROBES_FOLLOW(struct state, probes),
	OPT_REFUSED('l', "level", "calls are timed at every level of nesting"),
	OPT_ALIAS('d', NULL, "duration"),
	OPT_BCC_CGROUP,
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, function, COL_STRING, "function", NULL, 0),
	COLUMN(struct row, function, COL_STRING, NULL, "function", 0,
	       SHOWN_IF(struct state, config.per_function)),
	{},
};

static const struct example examples[] = {
	{ "-u vfs_read -d 10", "a kernel function" },
	{ "-F -p 812 'ssl:SSL_*'", "each of a library's functions, in one process" },
	{ "-m ':main.handle' -- ./server", "a function of the program itself, in Go too" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	if (state->microseconds && state->milliseconds)
		return fail(EUSAGE, "-u and -m both set the unit: give one");
	state->probes.with_returns = true;
	job->keyed = state->config.per_function;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	job->object.load_config.hist_scale = state->milliseconds   ? NS_PER_MS
					     : state->microseconds ? NS_PER_US
								   : 1;
	return object_configure(&job->object, &state->config);
}

/* A histogram of several functions has no one name. */
static void describe(struct job *job, const void *key, void *row)
{
	const struct attach_points *points = &((struct state *)job->state)->probes.points;

	if (job->keyed || dict_len(&points->names) == 1)
		((struct row *)row)->function = attach_points_name(points, *(const u64 *)key);
}

const struct tool funclatency_tool = {
	.name = "funclatency",
	.summary = "how long a kernel or user function takes",
	.cost = "twice " PROBES_COST " The times include part of that.",
	.subject = "calls",
	.if_empty = PROBES_IF_EMPTY,
	.examples = examples,
	.shape = &hist_shape,
	.unit = UNIT_NS,
	.bpf = &funclatency_image,
	.opts = opts,
	.operands = "FUNCTION...",
	.trial = PROBES_TRIAL_FUNCTION,
	.columns = columns,
	.state_size = sizeof(struct state),
	.key_size = sizeof(u64),
	.row_size = sizeof(struct row),
	.describe = describe,
	.parts = PARTS(PART(probes, struct state, probes)),
	.stages = { .prepare = prepare, .configure = configure },
};
