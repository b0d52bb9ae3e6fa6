// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <ctype.h>

#include "bpf/abi/compactsnoop.h"
#include "common/run/stacks.h"

struct state {
	bool elapsed, extended, kernel_stack;
	struct dict results; /* their names, by number */
};

struct row {
	struct compaction_event event;
	const char *mode, *status;
};

BPF_IMAGE(compactsnoop);

static const struct opt opts[] = {
	OPT_FLAG('T', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('K', "kernel-stack", struct state, kernel_stack, "add the kernel stack"),
	OPT_FLAG('e', "extended_fields", struct state, extended,
		 "add the zone's watermarks and free pages"),
	OPT_ALIAS('d', NULL, "duration"),
	{},
};

#define COLUMN_PAGES(member, title)                                             \
	COLUMN(struct row, event.member, COL_UINT, #member "_pages", title, -8, \
	       SHOWN_IF(struct state, extended))

static const struct column columns[] = {
	COLUMN_ELAPSED(struct row, event.header, SHOWN_IF(struct state, elapsed)),
	COLUMN_COMM(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN(struct row, event.node, COL_INT, "node", "NODE", -4),
	COLUMN(struct row, event.zone, COL_CHARS, "zone", "ZONE", -8),
	COLUMN(struct row, event.order, COL_INT, "order", "ORDER", -5),
	COLUMN(struct row, mode, COL_STRING, "mode", "MODE", -5),
	COLUMN_PAGES(min, "MIN"),
	COLUMN_PAGES(low, "LOW"),
	COLUMN_PAGES(high, "HIGH"),
	COLUMN_PAGES(free, "FREE"),
	COLUMN(struct row, event.latency, COL_UINT, "latency_ns", "LAT(ms)", 9,
	       SCALED(NS_PER_MS, 3)),
	COLUMN(struct row, status, COL_STRING, "status", "STATUS", 0),
	{},
};

static const struct example examples[] = {
	{ "", "every compaction of a zone" },
	{ "-K --unit postgresql", "a service's stalls, and what asked for the memory" },
	{ "--count-by comm,order,status -i 5", "who compacts, and whether it helps" },
	{},
};

static int prepare(struct job *job)
{
	job_take_stacks(job, false, ((struct state *)job->state)->kernel_stack);
	return 0;
}

static int configure(struct job *job)
{
	struct compactsnoop_config config = { kernel_tracepoint_args(job_kernel(job),
								     "mm_compaction_end") };
	struct state *state = job->state;
	char *name;

	kernel_enum_names(job_kernel(job), "compact_result", "COMPACT_", &state->results);
	dict_for_each(name, &state->results)
		for (; *name; name++)
			*name = (char)tolower(*name);
	return object_configure(&job->object, &config);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct compaction_event *event = data;
	const struct state *state = job->state;
	struct row row = { *event, event->sync ? "sync" : "async",
			   dict_get(&state->results, &event->result, sizeof(event->result))
				   ?: "unknown" };

	job_emit_with_stack(job, &row, &event->owner);
}

static int release(struct job *job)
{
	dict_free(&((struct state *)job->state)->results);
	return 0;
}

const struct tool compactsnoop_tool = {
	.name = "compactsnoop",
	.summary = "every compaction of memory, with its time and outcome",
	.cost = "runs only while a task compacts memory.",
	.subject = "compactions",
	.if_empty =
		"large allocations are finding free blocks; a compaction that began before the trace is not seen",
	.examples = examples,
	.shape = &event_shape,
	.takes_stacks = true,
	.bpf = &compactsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .release = release },
	.event = event,
};
