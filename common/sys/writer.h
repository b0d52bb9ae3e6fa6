/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A process that writes files for us, since the disk may hang. It has a copy of our memory as it
 * was, none of our file descriptors but stderr, and a low priority. It dies with us.
 */
#pragma once

#include <sys/types.h>

#include "common/base/base.h"

/* A zeroed one is idle. */
struct writer {
	pid_t pid;
	struct writer_result *result; /* shared with it */
	u64 cpu_ns, progress_at;
};

struct writer_result {
	bool succeeded;
	char words[1024]; /* why it did not, or what its function left there */
};

int writer_start(struct writer *writer, int (*write)(void *context, struct writer_result *result),
		 void *context);
/* True if it has ended within that time, and is idle again. */
bool writer_reap(struct writer *writer, u64 patience_ns, struct writer_result *result);
/* For how long it has not run, as far as earlier calls tell. */
u64 writer_stalled_ns(struct writer *writer);
/* One that waits for a disk may die only when that answers. */
void writer_kill(const struct writer *writer);
