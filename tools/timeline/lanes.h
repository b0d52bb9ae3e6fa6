/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The tools whose records go into a timeline beside the switches. Each is a child job. */
#pragma once

#include "common/run/job_group.h"

enum lane_id {
	LANE_SAMPLES,
	LANE_WAITS,
	LANE_SYSCALLS,
	LANE_REQUESTS,
	LANE_DISK,
	LANE_EXECS,
	LANE_EXITS,
	LANE_SIGNALS,
	LANE_OOM_KILLS,
	LANE_RETRANSMITS,
	LANES,
};

struct lane {
	struct job *job;  /* NULL if it was left out */
	struct view view; /* its job's, without what may hold secrets */
	struct column *own_columns;
};

extern const char *const lane_tools[LANES + 1];

/* When preparing. Both lists end with NULL, and `more` may be NULL. */
void lane_add(struct lane *lane, enum lane_id id, struct job *parent, const char *const *arguments,
	      const char *const *more);
/* When configuring, after the lanes' jobs. Takes them off system calls where they can do without.
 */
void lanes_configure(struct lane lanes[LANES], bool with_args);
/* Why its job could not run, in words to free; or NULL. */
char *lane_failure(const struct lane *lane);
void lanes_free(struct lane lanes[LANES]);

static inline bool lane_runs(const struct lane *lane)
{
	return lane->job && !lane->job->failure;
}
