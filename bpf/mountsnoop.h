/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/call.h"

struct mount_event {
	struct call_event base;
	u32 mount_namespace, ppid;
	char parent_comm[COMM_SIZE];
};
