/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

/* Of a table that has a row for each process. */
struct process_key {
	u32 pid, uid;
	char comm[COMM_SIZE];
};
