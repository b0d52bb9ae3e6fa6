/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a run itself costs. */
#pragma once

#include "common/cli/opt.h"

struct job;

struct run_cost {
	u64 cpu_ns, resident_bytes, map_bytes;
};

struct cost_meter {
	struct run_cost so_far;
};

extern const struct opt cost_opts[];

struct run_cost job_run_cost(const struct job *job);
