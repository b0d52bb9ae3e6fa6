// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* Event tools: BPF fills the ring `events`, and the tool turns each record into a row. */
#include "common/run/run.h"

#define DEFAULT_RING_SIZE (4 << 20)

static int configure(struct job *job)
{
	u64 size = job->run->options.buffer_size;

	job->run->streams_events = true;
	job_skip_self(job);
	ring_configure(&job->probe, "events", size ? size : DEFAULT_RING_SIZE);
	return 0;
}

static void consume(void *context, const void *data, size_t size)
{
	struct job *job = context;

	job->tool->event(job, data, size);
}

static int attach(struct job *job)
{
	struct ring *ring = job->shape_state;

	vec_push(&job->run->rings, ring);
	return ring_open(ring, probe_map_fd(&job->probe, "events"), consume, job);
}

static int release(struct job *job)
{
	ring_close(job->shape_state);
	return 0;
}

const struct shape event_shape = {
	.kind = RECORD_EVENT,
	.state_size = sizeof(struct ring),
	.stages = { .configure = configure, .attach = attach, .release = release },
};
