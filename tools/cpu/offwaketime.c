// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/offcpu.h"

static const struct example examples[] = {
	{ "-p 812 10", "where a process waits, and who ends each wait" },
	{ "-m 1000 --tree 812 10", "only waits of 1 ms or more" },
	{ "-o wakes.html -- ./job.sh", "a flame graph with each waker on top" },
	{},
};

const struct tool offwaketime_tool = {
	.name = "offwaketime",
	.summary = "where threads wait, and the stack that wakes them",
	.cost = "as offcputime, with two stacks for each wait; it also runs briefly at every wakeup and interrupt.",
	.subject = "waits",
	.if_empty = OFFCPU_IF_EMPTY,
	.examples = examples,
	.defaults = &(const struct offcpu_tool_state){ .offcpu.config.wakers = true },
	OFFCPU_TOOL,
};
