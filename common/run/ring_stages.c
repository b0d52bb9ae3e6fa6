// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The ring `events`, for any tool that has an `event` callback. */
#include "common/run/run.h"

#define DEFAULT_RING_SIZE (4 << 20)

static int configure(struct job *job)
{
	ring_configure(&job->probe, "events", job->run->options.buffer_size ?: job->buffer_size ?: DEFAULT_RING_SIZE);
	return 0;
}

static void consume(void *context, const void *data, size_t size)
{
	struct job *job = context;

	job->tool->event(job, data, size);
}

static int attach(struct job *job)
{
	int err = ring_open(&job->events, probe_map_fd(&job->probe, "events"), consume, job);

	if (!err)
		vec_push(&job->run->rings, &job->events);
	return err;
}

static int release(struct job *job)
{
	ring_close(&job->events);
	return 0;
}

const struct stages ring_stages = { .configure = configure, .attach = attach, .release = release };
