// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The ring buffer `events`, for any tool that has an `event` callback. */
#include "common/run/run.h"

static int configure(struct job *job)
{
	ring_configure(&job->object, MAP_events,
		       job->run->options.buffer_size
			       ?: ring_size_for_cpus(&job->object, job->buffer_size ?: RING_BYTES));
	return 0;
}

static void consume(void *context, const void *data, size_t size)
{
	struct job *job = context;

	job->tool->event(job, data, size);
}

static int attach(struct job *job)
{
	int err = ring_open(&job->events, object_map_fd(&job->object, MAP_events), consume, job);

	if (!err)
		vec_push(&job->run->rings, &job->events);
	return err;
}

static int release(struct job *job)
{
	ring_close(&job->events);
	return 0;
}

const struct part ring_part = {
	.after = { .configure = configure, .attach = attach, .release = release },
};
