// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/turns.h"

int turns_attach(struct job *job)
{
	return turns_start(job->state);
}

int turns_flush(struct job *job)
{
	return turns_visit(job->state);
}

int turns_tick(struct job *job)
{
	if (turns_follow_hotplug(job->state))
		job_note(job, "a CPU came online, and had no counters for up to a second");
	return 0;
}

int turns_release(struct job *job)
{
	turns_free(job->state);
	return 0;
}
