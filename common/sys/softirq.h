/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The kernel's soft interrupts, whose numbers have been the same since Linux 2.6. */
#pragma once

#include "common/base/base.h"

static inline const char *softirq_name(u32 number)
{
	static const char *const names[] = { "hi",	 "timer",   "net_tx", "net_rx",	 "block",
					     "irq_poll", "tasklet", "sched",  "hrtimer", "rcu" };

	return number < ARRAY_SIZE(names) ? names[number] : "unknown";
}
