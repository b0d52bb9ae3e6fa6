/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

struct irq_config {
	u64 min_ns; /* of a tool that shows single runs */
	u32 cpu;
	bool one_cpu, per_cpu, histograms;
};

/* Starts the tool's key. */
struct irq_key {
	u32 cpu;
	u32 number;
};

struct irq_time {
	u64 count, total, max;
};
