/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/event.h"

struct slow_softirq {
	struct event_header header;
	u64 latency;
	u32 number, cpu;
	u64 has_run; /* else it has waited to */
};
