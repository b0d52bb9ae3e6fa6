/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/lib/task_hist.h. */
#pragma once

#include "bpf/lib/shared/task_hist.h"
#include "common/run/tool.h"

/* The tool's state starts with this. */
struct task_hist {
	struct task_split split;
	bool has_pid;
	struct cgroup_names cgroup_names;
};

struct task_row {
	struct task_key key;
	const char *cgroup;
};

#define TASK_HIST_OPTS                                                                             \
	OPT_FLAG('P', "pids", struct task_hist, split.per_process,                                 \
		 "one histogram for each process"),                                                \
		OPT_FLAG('L', "tids", struct task_hist, split.per_thread, "one for each thread"),  \
		OPT_FLAG(0, "cgroups", struct task_hist, split.per_cgroup, "one for each cgroup"), \
		OPT_FLAG(0, "pidnss", struct task_hist, split.per_namespace,                       \
			 "one for each pid namespace"),                                            \
		OPT_BCC_CGROUP

extern const struct column task_hist_columns[];

int task_hist_prepare(struct job *job);
int task_hist_configure(struct job *job);
void task_hist_describe(struct job *job, const void *key, void *row);
int task_hist_release(struct job *job);
