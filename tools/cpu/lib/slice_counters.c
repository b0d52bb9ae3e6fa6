// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/slice_counters.h"

static int configure(struct job *job)
{
	return slice_counters_configure(PART_STATE(job, slice_counters), &job->object);
}

static int attach(struct job *job)
{
	return slice_counters_start(PART_STATE(job, slice_counters));
}

static int flush(struct job *job)
{
	return slice_counters_visit(PART_STATE(job, slice_counters));
}

static int tick(struct job *job)
{
	if (slice_counters_follow_hotplug(PART_STATE(job, slice_counters)))
		job_note(job, "a CPU came online, and had no counters for up to a second");
	return 0;
}

static int release(struct job *job)
{
	slice_counters_free(PART_STATE(job, slice_counters));
	return 0;
}

const struct part slice_counters_part = {
	.before = { .configure = configure },
	.after = { .attach = attach,
		   .begin = flush,
		   .tick = tick,
		   .flush = flush,
		   .release = release },
};
