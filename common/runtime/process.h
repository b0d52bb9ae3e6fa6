/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The processes that have generated code, whose names mean something only within each.
 *
 * A process is opened at its first such frame. Once a poll finds that it has exited, its locations
 * get their last names and it is closed, which frees its runtime's tables and files. The small
 * rest stays, for advice, until no stack that can still be reported points to it.
 */
#pragma once

#include "common/runtime/runtime.h"

/* A pid is used again, but never with the same start, which is by the kernel's boot clock. */
struct process_id {
	u64 pid, started;
};

struct process {
	struct generated_code code; /* first: a location's pointer to it keeps the process */
	struct process_id id;
	const struct runtime *runtime;
	u64 successor_started; /* a later process that could pass for this one, or 0 */
	u32 round;	       /* of the symbolizer, in which it was last refreshed */
	bool has_exited;
};

/* Owns them. A zeroed one is empty. */
struct processes {
	struct dict by_id;
	VEC(struct process *) open;
};

/* The location of generated code at this address. */
struct location *processes_locate(struct processes *processes, struct symbolizer *symbolizer,
				  struct process_id id, u64 address);
/*
 * Call this often. It reads the names that are in use, and returns whether a process has exited.
 * If so, add its last locations, and then call the next.
 */
bool processes_poll(struct processes *processes);
/* Names the locations of those that the poll found exited, and closes them. */
void processes_close_exited(struct processes *processes, struct symbolizer *symbolizer,
			    void (*closed)(void *context, struct process_id id), void *context);
/* Frees the closed ones whose addresses are not in `used`, after symbolizer_keep_only(). */
void processes_keep_only(struct processes *processes, const struct dict *used);
void processes_free(struct processes *processes);

/* The rest is for runtimes. */

/* By our own boot clock, which /proc uses too. */
u64 process_start(const struct process *process);
/* Whether /proc/PID is still this process. */
bool process_has_own_pid(const struct process *process);
/* Updates `has_exited`, and returns it. */
bool process_check_exit(struct process *process);
