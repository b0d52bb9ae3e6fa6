/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * realpath() for a loop that must not hang. A child process makes the call, as a mount may be
 * dead.
 */
#pragma once

#include <limits.h>

#include "common/base/base.h"

/* A zeroed one is ready; the child starts at the first call. */
struct resolver {
	int pid, socket;
	u32 timeouts;
};

/* Returns 0, or a negative errno: -ETIMEDOUT after a second, and at once after three such waits. */
int resolver_realpath(struct resolver *resolver, const char *path, char resolved[PATH_MAX]);
void resolver_stop(struct resolver *resolver);
