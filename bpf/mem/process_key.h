/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/process_key.h"
#include "bpf/lib/task.h"

static __always_inline struct process_key current_process_key(void)
{
	struct task_struct *task = current_task();
	struct process_key key = { task_pid(task), task_uid(task) };

	task_comm(KREAD(task, group_leader), key.comm);
	return key;
}
