/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Tells bpf/proc/syscall_fetch.h which syscalls a tool wants, and what to fetch for each. */
#pragma once

#include "common/loader/object.h"
#include "common/syscall/syscalls.h"

/* With none wanted, all are. `skipped` may be NULL. */
int object_plan_syscalls(struct object *object, const struct syscall_filter *wanted,
			 const struct syscall_filter *skipped);
