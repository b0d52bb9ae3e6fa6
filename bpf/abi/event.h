/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The head of every record in an event tool's ring buffer. */
#pragma once

#include "bpf/abi/types.h"

struct event_header {
	u64 time; /* CLOCK_MONOTONIC */
	u32 pid, tid;
	char comm[COMM_SIZE];
};
