// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/cpu/lib/offcpu.h"

static const struct example examples[] = {
	{ "-p 812 10", "who wakes a process, and how long it had slept" },
	{ "-u -m 10000 5", "the wakers of user threads, after 10 ms or more" },
	{},
};

const struct tool wakeuptime_tool = {
	.name = "wakeuptime",
	.summary = "who wakes threads, by the waker's stack and the time slept",
	.cost = "runs at every context switch, wakeup and interrupt, and takes a stack for each millisecond that a thread sleeps.",
	.subject = "wakeups",
	.if_empty = "a thread that is never woken has no waker: offcputime shows where it sleeps",
	.examples = examples,
	.defaults = &(const struct offcpu_tool_state){ .offcpu.config = { .wakers = true,
									  .only_wakers = true } },
	OFFCPU_TOOL,
};
