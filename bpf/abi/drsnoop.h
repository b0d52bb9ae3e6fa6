/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

struct reclaim_event {
	struct event_header header;
	u64 latency, pages, cgroup;
	u32 uid;
	bool at_limit; /* of a cgroup; otherwise the host was short of memory */
};
