/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * What the rules share about threads that have work to do and wait. waitchain's ongoing rows are
 * the waits at the window's end, however old. Its others are samples of locks.
 */
#pragma once

#include "tools/triage/rule.h"

/* Each is compared with every row. */
#define CULPRITS_MAX 256

/* The threads that are stuck behind a process, or in it if their holder is not known. */
struct sufferers {
	u64 threads, cost_ns;
	bool concern_scope;
};

bool wait_has_lasted(const struct snapshot *snapshot, u64 ns);
bool wait_is_stop(const char *kind);
bool wait_is_stuck(const struct waitchain_row *row);
const char *waiter_name(struct incident *out, const struct waitchain_row *row);
void wait_add_victim(const struct snapshot *snapshot, struct incident *out,
		     const struct waitchain_row *row);
bool wait_is_behind(const struct waitchain_row *row, u64 pid);
struct sufferers sufferers_behind(const struct snapshot *snapshot, u64 pid);
void wait_add_victims_behind(const struct snapshot *snapshot, struct incident *out, u64 pid);
