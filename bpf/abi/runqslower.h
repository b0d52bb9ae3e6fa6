/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

struct runqslower_config {
	u64 min_ns;
};

struct slow_wait {
	struct event_header header;
	u64 latency;
	u32 prev_pid, prev_tid;
	char prev_comm[COMM_SIZE];
	bool throttled;
};
