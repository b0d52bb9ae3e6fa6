/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * The event loop. Anyone may add to it, even from a callback. It owns neither the file descriptors
 * nor the `self` pointers, which must last until loop_run() returns. A callback must not block, and
 * its failure ends the loop.
 */
#pragma once

#include <sys/epoll.h>

#include "common/base/vec.h"

typedef int loop_fd_fn(void *self, u32 events);
typedef int loop_timer_fn(void *self);

/* The period of a timer that runs whenever the loop wakes, and never wakes it. */
#define EVERY_WAKEUP 0

struct loop_fd {
	int fd;
	u32 events;
	loop_fd_fn *call;
	void *self;
};

struct loop_timer {
	u64 period, due;
	loop_timer_fn *call;
	void *self;
};

struct loop {
	int epoll;
	VEC(struct loop_fd) fds;
	VEC(struct loop_timer) timers;
	u64 started; /* by the monotonic clock */
	u64 now;     /* since then, as of this wakeup; timers go by it */
	bool busy, stopped;
};

/* Call loop_close() even if this fails. */
int loop_open(struct loop *loop);
void loop_close(struct loop *loop);

/* `events` are epoll's. With no callback, it only wakes the loop. Closing `fd` removes it. */
int loop_add_fd(struct loop *loop, int fd, u32 events, loop_fd_fn *call, void *self);
/* Costs no system call if they are the same as before. */
int loop_change_events(struct loop *loop, int fd, u32 events);
/* Timers that are due together run in the order in which they were added. */
void loop_add_timer(struct loop *loop, u64 period, loop_timer_fn *call, void *self);

/* Before loop_run(). The timers that have been added so far all count from here. */
void loop_start_clock(struct loop *loop);
int loop_run(struct loop *loop);

/* There is work left over, so the next wait does not sleep. */
static inline void loop_stay_awake(struct loop *loop)
{
	loop->busy = true;
}

/* This wakeup is the last, and of its timers only those of EVERY_WAKEUP still run. */
static inline void loop_stop(struct loop *loop)
{
	loop->stopped = true;
}
