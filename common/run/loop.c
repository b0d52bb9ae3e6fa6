// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * The event loop, which knows nothing of tracing: trace.c fills it. It sleeps until a file
 * descriptor is ready or a timer is due, calls back for the ready descriptors, and then runs the
 * timers. These are a short list, not timerfds, so that they have an order: a trace whose duration
 * is a whole number of intervals must end before it starts another report.
 */
#include "common/run/loop.h"

#include <poll.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/sys/file.h"

#define LONGEST_SLEEP_NS (3600 * NS_PER_SEC)

static int cannot_wait(void)
{
	return fail_errno("cannot wait for events");
}

int loop_open(struct loop *loop)
{
	*loop = (struct loop){ .epoll = epoll_create1(EPOLL_CLOEXEC) };
	return loop->epoll < 0 ? cannot_wait() : 0;
}

void loop_close(struct loop *loop)
{
	file_close_if_open(&loop->epoll);
	vec_free(&loop->fds);
	vec_free(&loop->timers);
}

int loop_add_fd(struct loop *loop, int fd, u32 events, loop_fd_fn *call, void *self)
{
	struct epoll_event event = { .events = events, .data.u64 = loop->fds.len };

	/* EPERM is for a file that never makes anyone wait, such as a disk. */
	if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event))
		return errno == EPERM ? 0 : cannot_wait();
	vec_push(&loop->fds, (struct loop_fd){ fd, events, call, self });
	return 0;
}

int loop_change_events(struct loop *loop, int fd, u32 events)
{
	/* From the end, as an earlier entry may be of a closed file that had this number. */
	for (size_t i = loop->fds.len; i--;) {
		struct epoll_event event = { .events = events, .data.u64 = i };

		if (loop->fds.at[i].fd != fd)
			continue;
		if (loop->fds.at[i].events == events)
			return 0;
		loop->fds.at[i].events = events;
		return epoll_ctl(loop->epoll, EPOLL_CTL_MOD, fd, &event) ? cannot_wait() : 0;
	}
	return 0;
}

void loop_add_timer(struct loop *loop, u64 period, loop_timer_fn *call, void *self)
{
	vec_push(&loop->timers, (struct loop_timer){ period, loop->now + period, call, self });
}

void loop_start_clock(struct loop *loop)
{
	loop->started = monotonic_ns();
}

static u64 time_to_sleep(const struct loop *loop)
{
	u64 now = monotonic_ns() - loop->started, due = now + LONGEST_SLEEP_NS;

	vec_for_each(timer, &loop->timers)
		if (timer->period != EVERY_WAKEUP)
			due = MIN(due, timer->due);
	return loop->busy || due < now ? 0 : due - now;
}

static int serve_fds(struct loop *loop)
{
	u64 sleep = time_to_sleep(loop);
	struct timespec timeout = { (time_t)(sleep / NS_PER_SEC), (long)(sleep % NS_PER_SEC) };
	struct epoll_event events[64];
	/* epoll's own timeout is in milliseconds, until Linux 5.11. */
	int count = ppoll(&(struct pollfd){ loop->epoll, POLLIN }, 1, &timeout, NULL), err = 0;

	if (count > 0)
		count = epoll_wait(loop->epoll, events, ARRAY_SIZE(events), 0);
	if (count < 0 && errno != EINTR)
		return cannot_wait();
	loop->busy = false;
	loop->now = monotonic_ns() - loop->started;
	for (int i = 0; !err && i < count; i++) {
		const struct loop_fd *ready = &loop->fds.at[events[i].data.u64];

		err = ready->call ? ready->call(ready->self, events[i].events) : 0;
	}
	return err;
}

static int serve_timers(struct loop *loop)
{
	int err = 0;

	/* By index, as a callback may add a timer, and so move the list. */
	for (size_t i = 0; !err && i < loop->timers.len; i++) {
		struct loop_timer *timer = &loop->timers.at[i];

		if (timer->period != EVERY_WAKEUP) {
			if (loop->stopped || loop->now < timer->due)
				continue;
			/* It keeps its phase, and does not make up for the times that it missed. */
			timer->due = loop->now + timer->period -
				     (loop->now - timer->due) % timer->period;
		}
		err = timer->call(timer->self);
	}
	return err;
}

int loop_run(struct loop *loop)
{
	int err = 0;

	while (!err && !loop->stopped)
		err = serve_fds(loop) ?: serve_timers(loop);
	return err;
}
