/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* User space's half of bpf/cpu/task_hist.h. */
#pragma once

#include "bpf/abi/task_hist.h"
#include "common/run/tool.h"

struct task_hist {
	struct task_split split;
	bool has_pid;
};

DECLARE_PART(task_hist, struct task_hist);

struct task_row {
	struct task_key key;
	const char *cgroup;
};

#define TASK_HIST_COLUMNS(type, member)                                           \
	COLUMN(struct task_row, cgroup, COL_STRING, "cgroup", "cgroup", 0,        \
	       SPLIT_IF(type, member.split.per_cgroup)),                          \
		COLUMN(struct task_row, key.pidns, COL_UINT, "pidns", "pidns", 0, \
		       SPLIT_IF(type, member.split.per_namespace)),               \
		COLUMN(struct task_row, key.pid, COL_UINT, "pid", NULL, 0,        \
		       SPLIT_IF(type, member.has_pid)),                           \
		COLUMN(struct task_row, key.pid, COL_UINT, NULL, "pid", 0,        \
		       SPLIT_IF(type, member.split.per_process)),                 \
		COLUMN(struct task_row, key.tid, COL_UINT, "tid", "tid", 0,       \
		       SPLIT_IF(type, member.split.per_thread)),                  \
		COLUMN(struct task_row, key.comm, COL_CHARS, "comm", "", 0,       \
		       SPLIT_IF(type, member.has_pid))

void task_hist_describe(struct job *job, const void *key, void *row);
