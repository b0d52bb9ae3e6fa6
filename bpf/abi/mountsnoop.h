/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/syscall_record.h"

struct mount_event {
	struct syscall_event base;
	u32 mount_namespace, ppid;
	char parent_comm[COMM_SIZE];
};
