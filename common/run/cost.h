/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What a run itself costs, and --max-overhead. */
#pragma once

#include "common/cli/opt.h"
#include "common/loader/object_usage.h"

struct job;
struct run;

struct run_cost {
	u64 cpu_ns, resident_bytes, map_bytes;
};

struct cost_meter {
	double limit_percent; /* 0 for none */
	struct object_usage bpf;
	int timing_fd;
	bool timing;
	u64 checked_at, spent_at_check;
};

extern const struct opt cost_opts[];

struct run_cost job_run_cost(const struct job *job);

int cost_start(struct run *run);
/* Call this often. If it is true, a note has given the reason to stop. */
bool cost_passes_limit(struct run *run);
/* Puts the costs in the summary. */
void cost_conclude(struct run *run);
/* The same on stderr, for a format that has no place for them. */
void cost_tell(struct run *run);
void cost_free(struct cost_meter *meter);
