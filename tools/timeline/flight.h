/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The timeline that the recorder keeps in memory. It hooks no system calls, and writes nothing
 * until it is asked to. All times are by BPF's clock.
 */
#pragma once

#include "common/run/tool.h"

struct flight;

struct flight_options {
	u64 window_ns;
	bool with_args; /* keep execs' arguments, which may hold secrets */
	/* Optional: more arguments for a tool, ended by NULL; or NULL. They follow the usual. */
	const char *const *(*arguments_for)(struct job *parent, const char *tool);
};

struct flight_mark {
	u64 time;
	const char *text;
};

/*
 * In the parent's prepare stage. Adds child jobs to it. The run owns the result, and frees it just
 * before the parent's release stage. The parent must give its child jobs an interval: at its end
 * their losses are read, and stacks that have gone are forgotten.
 */
struct flight *flight_add_with(struct job *parent, const struct flight_options *options);

static inline struct flight *flight_add(struct job *parent, u64 window_ns)
{
	return flight_add_with(parent, &(struct flight_options){ window_ns });
}

/*
 * The job that runs this tool, or NULL; "timeline" is the one that records switches. It may have a
 * `failure`. Until it is configured, the parent may change its state and its parts'.
 */
struct job *flight_job(struct flight *flight, const char *tool);

/*
 * Keeps what there is now, and what follows until it is released or its room runs out. Call it
 * again to bring it up to date, which also adds the stacks of the waits that are still going on.
 */
void flight_hold(struct flight *flight);
void flight_release(struct flight *flight);

/* These two are for a held flight, and use only this process's memory, so a fork may call them. */
int flight_write(struct flight *flight, u64 from, u64 to, const struct flight_mark *marks,
		 size_t count, const char *path);
/* Calls `begin`, `record` for each that was kept of the child, and `end`. */
void flight_replay(struct flight *flight, struct job *child, u64 from, u64 to,
		   const struct consumer *consumer, void *self);
