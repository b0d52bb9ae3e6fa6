// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "bpf/runqlat.h"
#include "common/run/tool.h"

struct state {
	struct runqlat_config config;
	bool has_pid;
	struct cgroup_names cgroup_names;
};

struct row {
	struct runqlat_key key;
	const char *cgroup;
};

BPF_IMAGE(runqlat);

static const struct opt opts[] = {
	OPT_FLAG('P', "pids", struct state, config.per_process, "one histogram for each process"),
	OPT_FLAG('L', "tids", struct state, config.per_thread, "one for each thread"),
	OPT_FLAG(0, "cgroups", struct state, config.per_cgroup, "one for each cgroup"),
	OPT_FLAG(0, "pidnss", struct state, config.per_namespace, "one for each pid namespace"),
	OPT_BCC_CGROUP,
	{},
};

static const struct column columns[] = {
	COLUMN(struct row, cgroup, COL_STRING, "cgroup", "cgroup", 0,
	       SPLIT_IF(struct state, config.per_cgroup)),
	COLUMN(struct row, key.pidns, COL_UINT, "pidns", "pidns", 0,
	       SPLIT_IF(struct state, config.per_namespace)),
	COLUMN(struct row, key.pid, COL_UINT, "pid", NULL, 0, SPLIT_IF(struct state, has_pid)),
	COLUMN(struct row, key.pid, COL_UINT, NULL, "pid", 0,
	       SPLIT_IF(struct state, config.per_process)),
	COLUMN(struct row, key.tid, COL_UINT, "tid", "tid", 0,
	       SPLIT_IF(struct state, config.per_thread)),
	COLUMN(struct row, key.comm, COL_CHARS, "comm", "", 0, SPLIT_IF(struct state, has_pid)),
	{},
};

static const struct example examples[] = {
	{ "", "one histogram, at Ctrl-C" },
	{ "-mT 1 10", "ten of a second each, in milliseconds" },
	{ "-P --unit nginx", "one for each process of a service" },
	{ "--cgroups --duration 10", "which containers wait" },
	{},
};

static int prepare(struct job *job)
{
	struct state *state = job->state;

	state->has_pid = state->config.per_process || state->config.per_thread;
	job->keyed = state->has_pid || state->config.per_cgroup || state->config.per_namespace;
	return 0;
}

static int configure(struct job *job)
{
	struct state *state = job->state;

	if (state->config.per_cgroup) {
		const struct cgroup_mount *mount = scope_hierarchy(job_scope(job), "cpu");

		if (!mount)
			return fail(
				ENOENT,
				"--cgroups needs cgroup v2, or v1's cpu hierarchy, to be mounted");
		state->config.hierarchy = hierarchy_for_bpf(mount, job_kernel(job));
		cgroup_names_init(&state->cgroup_names, mount);
	}
	return probe_configure(&job->probe, &state->config);
}

static void describe(struct job *job, const void *key, void *described)
{
	struct state *state = job->state;
	struct row *row = described;

	row->key = *(const struct runqlat_key *)key;
	if (state->config.per_cgroup)
		row->cgroup = cgroup_name(&state->cgroup_names, row->key.cgroup);
}

static int release(struct job *job)
{
	struct state *state = job->state;

	cgroup_names_free(&state->cgroup_names);
	return 0;
}

const struct tool runqlat_tool = {
	.name = "runqlat",
	.summary = "how long runnable threads wait for a CPU",
	.cost = "runs at every wakeup and context switch, for a fraction of a microsecond.",
	.subject = "run-queue waits",
	.if_empty = "a thread waits only after it wakes or is preempted",
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &runqlat_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.stages = { .prepare = prepare, .configure = configure, .release = release },
	.describe = describe,
	.key_size = sizeof(struct runqlat_key),
	.row_size = sizeof(struct row),
};
