// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <sys/sysinfo.h>
#include <unistd.h>

#include "bpf/abi/drsnoop.h"
#include "common/run/tool.h"

struct state {
	bool elapsed, uid, with_free;
	struct opt_regex name;
	u64 free_bytes;
};

struct row {
	struct reclaim_event event;
	u64 bytes, free_bytes;
	const char *kind, *cgroup, *remark, *remarked_cgroup;
};

BPF_IMAGE(drsnoop);

static const struct opt opts[] = {
	OPT_REGEX('n', "name", struct state, name, "only tasks whose name matches"),
	OPT_FLAG('T', "timestamp", struct state, elapsed, "add the seconds since the start"),
	OPT_FLAG('U', "print-uid", struct state, uid, "add the user id"),
	OPT_FLAG('e', "extended", struct state, with_free, "add the host's free memory"),
	OPT_ALIAS('v', "verbose", "extended"),
	OPT_ALIAS('t', NULL, "tid"),
	OPT_ALIAS('u', NULL, "uid"),
	OPT_ALIAS('d', NULL, "duration"),
	{},
};

static const struct column columns[] = {
	COLUMN_ELAPSED(struct row, event.header, SHOWN_IF(struct state, elapsed)),
	COLUMN(struct row, event.uid, COL_UINT, "uid", "UID", -5, SHOWN_IF(struct state, uid)),
	COLUMN_COMM(struct row, event.header),
	COLUMN_PID(struct row, event.header),
	COLUMN(struct row, event.latency, COL_UINT, "latency_ns", "LAT(ms)", 8,
	       SCALED(NS_PER_MS, 2), UNTIL_TIME),
	COLUMN(struct row, event.pages, COL_UINT, "pages", "PAGES", 5),
	COLUMN(struct row, bytes, COL_UINT, "bytes", NULL, 0),
	COLUMN(struct row, free_bytes, COL_UINT, "free_bytes", "FREE(KB)", 10,
	       SHOWN_IF(struct state, with_free), SCALED(1024, 0)),
	COLUMN(struct row, kind, COL_STRING, "kind", NULL, 0, IN_NAME(" reclaim: ")),
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", NULL, 0),
	COLUMN(struct row, remark, COL_STRING, NULL, "", 0),
	COLUMN(struct row, remarked_cgroup, COL_STRING, NULL, "", 0),
	{},
};

static const struct example examples[] = {
	{ "", "every stall for memory" },
	{ "--count-by kind,cgroup,comm -i 5", "who stalls, and at which kind of limit" },
	{},
};

static int tick(struct job *job)
{
	struct state *state = job->state;
	struct sysinfo host = {};

	sysinfo(&host);
	state->free_bytes = (u64)host.freeram * host.mem_unit;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	job->name_filter = &state->name;
	job_name_cgroups(job, scope_controller(job_scope(job), "memory"));
	object_enable_available(&job->object, PROGS_cgroup, job_kernel(job));
	return tick(job);
}

static void event(struct job *job, const void *data, size_t size)
{
	const struct reclaim_event *event = data;
	const char *cgroup = job_cgroup_name(job, event->cgroup);
	const struct state *state = job->state;
	struct row row = { *event, event->pages * getpagesize(), state->free_bytes, "global",
			   cgroup };

	if (event->at_limit) {
		row.kind = row.remark = "cgroup";
		row.remarked_cgroup = cgroup;
	}
	if (opt_regex_matches(&state->name, event->header.comm))
		job_emit(job, &row);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	opt_regex_free(&state->name);
	return 0;
}

const struct tool drsnoop_tool = {
	.name = "drsnoop",
	.summary = "every stall to reclaim memory, for the host or at a cgroup's limit",
	.cost = "runs only when a task has to reclaim memory itself.",
	.subject = "stalls to reclaim memory",
	.if_empty =
		"memory is not short, or kswapd is keeping up in the background; a stall that began before the trace is not seen",
	.examples = examples,
	.shape = &event_shape,
	.bpf = &drsnoop_image,
	.opts = opts,
	.columns = columns,
	.state_size = sizeof(struct state),
	.stages = { .configure = configure, .tick = tick, .release = release },
	.event = event,
};
