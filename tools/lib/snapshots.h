/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A recorder's directory. A snapshot is written under a hidden name and then renamed, and is
 * removed the other way round, so that under its own name it is always whole. Its name starts with
 * its time.
 */
#pragma once

#include "common/base/vec.h"

#define SNAPSHOT_REPORT "report.json"
#define SNAPSHOT_PAGE "report.html"
#define SNAPSHOT_TIMELINE "timeline.pftrace"

/* "20260131T031502.250Z-oom-kill", to free. `kind` has only letters and hyphens. */
char *snapshots_name(u64 realtime, const char *kind);
/* Adds the names in a directory that are of that form, oldest first. */
int snapshots_list(int directory, string_vec *names);
/*
 * Calls `write` in a new directory, as the working directory, and gives that its name. So this is
 * for a process of its own.
 */
int snapshots_add(int directory, const char *name, int (*write)(void *context), void *context);
/*
 * Removes the oldest until the rest take at most `bytes`, but never the one named `kept`. One that
 * has other files, or another owner, is somebody's to keep: it is left alone, and not counted.
 * Returns what the rest take.
 */
u64 snapshots_prune(int directory, u64 bytes, const char *kept);
