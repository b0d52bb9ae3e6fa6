// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/sampling.h"

static int configure(struct job *job)
{
	return sampler_configure(PART_STATE(job, sampler), &job->object);
}

static int attach(struct job *job)
{
	return sampler_start(PART_STATE(job, sampler));
}

static int tick(struct job *job)
{
	job_take_note(job, sampler_follow_hotplug(PART_STATE(job, sampler), false));
	return 0;
}

static int emit_unfinished(struct job *job)
{
	struct sampler *sampler = PART_STATE(job, sampler);

	job_take_note(job, sampler_follow_hotplug(sampler, true));
	job_lose(job, LOSS_THROTTLED, sampler_still_throttled(sampler, job->closed_at));
	job_take_note(job, sampler_doubts(sampler));
	return 0;
}

static int release(struct job *job)
{
	sampler_free(PART_STATE(job, sampler));
	return 0;
}

const struct part sampler_part = {
	.after = { .configure = configure,
		   .attach = attach,
		   .tick = tick,
		   .emit_unfinished = emit_unfinished,
		   .release = release },
};
