// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/task_hist.h"

const struct column task_hist_columns[] = {
	COLUMN(struct task_row, cgroup, COL_STRING, "cgroup", "cgroup", 0,
	       SPLIT_IF(struct task_hist, split.per_cgroup)),
	COLUMN(struct task_row, key.pidns, COL_UINT, "pidns", "pidns", 0,
	       SPLIT_IF(struct task_hist, split.per_namespace)),
	COLUMN(struct task_row, key.pid, COL_UINT, "pid", NULL, 0,
	       SPLIT_IF(struct task_hist, has_pid)),
	COLUMN(struct task_row, key.pid, COL_UINT, NULL, "pid", 0,
	       SPLIT_IF(struct task_hist, split.per_process)),
	COLUMN(struct task_row, key.tid, COL_UINT, "tid", "tid", 0,
	       SPLIT_IF(struct task_hist, split.per_thread)),
	COLUMN(struct task_row, key.comm, COL_CHARS, "comm", "", 0,
	       SPLIT_IF(struct task_hist, has_pid)),
	{},
};

int task_hist_prepare(struct job *job)
{
	struct task_hist *state = job->state;

	state->has_pid = state->split.per_process || state->split.per_thread;
	job->keyed = state->has_pid || state->split.per_cgroup || state->split.per_namespace;
	return 0;
}

int task_hist_configure(struct job *job)
{
	struct task_hist *state = job->state;

	if (state->split.per_cgroup) {
		const struct cgroup_mount *mount = scope_hierarchy(job_scope(job), "cpu");

		if (!mount)
			return fail(
				ENOENT,
				"--cgroups needs cgroup v2, or v1's cpu hierarchy, to be mounted");
		state->split.hierarchy = hierarchy_for_bpf(mount, job_kernel(job));
		cgroup_names_init(&state->cgroup_names, mount);
	}
	return probe_set_constants(&job->probe, ".rodata.split", &state->split,
				   sizeof(state->split));
}

void task_hist_describe(struct job *job, const void *key, void *described)
{
	struct task_hist *state = job->state;
	struct task_row *row = described;

	row->key = *(const struct task_key *)key;
	if (state->split.per_cgroup)
		row->cgroup = cgroup_name(&state->cgroup_names, row->key.cgroup);
}

int task_hist_release(struct job *job)
{
	struct task_hist *state = job->state;

	cgroup_names_free(&state->cgroup_names);
	return 0;
}
