/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/load_config.h"

struct task_split {
	struct cgroup_hierarchy hierarchy;
	bool per_process, per_thread, per_namespace, per_cgroup;
};

struct task_key {
	u64 cgroup;
	u32 pid, tid;
	u64 pidns;
	char comm[COMM_SIZE];
};
