/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Holds the command that we launch at a point in its loader's work, before any code of its own has
 * run. That takes ptrace for a moment; if we die, the kernel lets the command go.
 */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

struct hold {
	/* Asked at the exec, and around each system call after it. */
	bool (*is_there)(void *context, pid_t pid);
	/* Runs once in any case. `held` tells whether the command waits at that point. */
	void (*then)(void *context, bool held);
	void *context;
};

/* The child waits before its exec until the other end of `gate` is closed, which this does. */
void hold_child(const struct hold *hold, pid_t pid, int gate);
