/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells bpf/lib/call.h which calls a tool wants, and what to fetch for each. */
#pragma once

#include "common/trace/probe.h"
#include "common/sys/syscalls.h"

/* With none wanted, all are. `skipped` may be NULL. */
int probe_plan_calls(struct probe *probe, const struct syscall_filter *wanted,
		     const struct syscall_filter *skipped);
