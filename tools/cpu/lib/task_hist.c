// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/task_hist.h"

static const struct opt opts[] = {
	OPT_FLAG('P', "pids", struct task_hist, split.per_process,
		 "one histogram for each process"),
	OPT_FLAG('L', "tids", struct task_hist, split.per_thread, "one for each thread"),
	OPT_FLAG(0, "cgroups", struct task_hist, split.per_cgroup, "one for each cgroup"),
	OPT_FLAG(0, "pidnss", struct task_hist, split.per_namespace, "one for each pid namespace"),
	OPT_BCC_CGROUP,
	{},
};

static int prepare(struct job *job)
{
	struct task_hist *state = PART_STATE(job, task_hist);

	state->has_pid = state->split.per_process || state->split.per_thread;
	job->keyed = state->has_pid || state->split.per_cgroup || state->split.per_namespace;
	return 0;
}

static int configure(struct job *job)
{
	struct task_hist *state = PART_STATE(job, task_hist);

	if (state->split.per_cgroup) {
		const struct cgroup_mount *mount = scope_hierarchy(job_scope(job), "cpu");

		if (!mount)
			return fail(
				ENOENT,
				"--cgroups needs cgroup v2, or v1's cpu hierarchy, to be mounted");
		state->split.hierarchy = job_name_cgroups(job, mount);
	}
	return object_set_constants(&job->object, RODATA_split, &state->split,
				    sizeof(state->split));
}

void task_hist_describe(struct job *job, const void *key, void *described)
{
	struct task_hist *state = PART_STATE(job, task_hist);
	struct task_row *row = described;

	row->key = *(const struct task_key *)key;
	if (state->split.per_cgroup)
		row->cgroup = cgroup_name(&job->cgroups, row->key.cgroup);
}

const struct part task_hist_part = {
	.opts = opts,
	.after = { .prepare = prepare, .configure = configure },
};
