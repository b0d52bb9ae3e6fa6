/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Running the command that follows "--". */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "common/sys/hold.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127

/* What we change for ourselves, and give back to the command. */
struct inheritance {
	sigset_t blocked;
	struct rlimit files, locked_memory;
	int nice;
};

struct launch {
	char *const *argv;
	char *path;
	struct hold hold; /* optional */
	pid_t pid;	  /* 0 unless it runs */
	int status;	  /* as a shell would give it, once it has ended */
};

/* Searches PATH now, so that the command's trace holds one exec. A failure sets the status. */
int launch_find(struct launch *launch, char *const *argv);
/* `last_step` runs in the child, right before its exec, and can refuse it. */
int launch_start(struct launch *launch, const struct inheritance *inheritance,
		 int (*last_step)(void *context), void *context);
/* Whether it has ended, or does so within the time. */
bool launch_reap(struct launch *launch, u64 patience_ns);
