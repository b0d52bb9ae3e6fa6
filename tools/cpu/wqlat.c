// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/abi/wqlat.h"
#include "common/run/tool.h"

struct state {
	struct wqlat_config config;
	const char *only;
	bool nanoseconds;
};

BPF_IMAGE(wqlat);

static const struct opt opts[] = {
	OPT_FLAG('W', "workqueues", struct state, config.per_workqueue,
		 "one histogram for each workqueue"),
	OPT_TEXT('w', "wqname", "NAME", struct state, only, "only this workqueue, as -W names it"),
	OPT_FLAG('N', "nanoseconds", struct state, nanoseconds,
		 "rows in nanoseconds, not microseconds"),
	{},
};

static const struct column columns[] = {
	COLUMN(union workqueue_name, text, COL_CHARS, "workqueue", "wqname", 0,
	       SPLIT_IF(struct state, config.per_workqueue)),
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-W 1 10", "one for each workqueue, ten times" },
	{ "-w kblockd -T 5", "the block layer's" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;
	size_t length = state->only ? strlen(state->only) : 0;

	if (length >= sizeof(state->config.only.text))
		return with_fix(fail(EUSAGE, "a workqueue's name has 1 to %zu bytes",
				     sizeof(state->config.only.text) - 1),
				"-W shows the names");
	memcpy(state->config.only.text, state->only ?: "", length);
	job->keyed = state->config.per_workqueue;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	if (state->nanoseconds && job->object.load_config.hist_scale == NS_PER_MS)
		return fail(EUSAGE, "-N and -m both set the unit: give one");
	if (state->nanoseconds)
		job->object.load_config.hist_scale = 1;
	return object_configure(&job->object, &state->config);
}

static void describe(struct job *job, const void *key, void *row)
{
	memcpy(row, key, sizeof(union workqueue_name));
}

const struct tool wqlat_tool = {
	.name = "wqlat",
	.summary = "how long the kernel's work items wait in their workqueues",
	.cost = "runs twice for each work item, for a fraction of a microsecond.",
	.subject = "work items",
	.if_empty =
		"work that was queued before the trace is not seen, and -w needs a name as -W shows it",
	.unscoped = "much work is queued by interrupts and timers, which belong to no task",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &wqlat_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure },
	.describe = describe,
	.key_size = sizeof(union workqueue_name),
	.row_size = sizeof(union workqueue_name),
};
