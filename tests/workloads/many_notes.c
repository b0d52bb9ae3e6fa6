// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* many-notes [options]: exitsnoop, with more to say than is kept, and a loss of seven events. */
#include "common/run/run.h"
#include "tools/registry.h"

static int begin(struct job *job)
{
	for (int i = 0; i < 500; i++)
		job_note(job, "note %d", i);
	job_lose(job, LOSS_MAP_FULL, 7);
	return 0;
}

static int conclude(struct job *job)
{
	for (int i = 0; i < 500; i++)
		job_note(job, "said at the end, %d", i);
	return 0;
}

int main(int argc, char **argv)
{
	struct tool tool = *tool_named("exitsnoop");

	tool.stages.begin = begin;
	tool.stages.conclude = conclude;
	return run_tool(&tool, argc, argv);
}
