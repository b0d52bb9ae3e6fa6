// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/offcpu.h"

static const struct example examples[] = {
	{ "-p 812 10", "where a process's threads wait, over 10 seconds" },
	{ "-u --state 2 5", "user threads that are stuck uninterruptibly" },
	{ "-m 10000 --unit mysql 30", "a service's waits of 10 ms or more" },
	{ "-o waits.html -- ./job.sh", "an off-CPU flame graph of a command" },
	{},
};

static int prepare(struct job *job)
{
	return job_time_stacks_for_format(job, false);
}

const struct tool offcputime_tool = {
	.name = "offcputime",
	.summary = "where threads wait, by stack",
	.cost = "runs at every context switch, and takes a stack, in a few microseconds, for each millisecond that a thread waits.",
	.subject = "waits",
	.if_empty = OFFCPU_IF_EMPTY,
	.examples = examples,
	.stages = { .prepare = prepare },
	OFFCPU_TOOL,
};
