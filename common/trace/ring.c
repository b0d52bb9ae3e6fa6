// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/trace/ring.h"

#include <bpf/libbpf.h>
#include <unistd.h>

#include "common/base/error.h"

#define BUDGET_BYTES (256 << 10)
#define WAKEUPS_PER_RING 16

void ring_configure(struct probe *probe, const char *map, u64 bytes)
{
	u64 size = getpagesize();

	while (size < bytes)
		size *= 2;
	probe_resize(probe, map, size);
	probe->runtime.wakeup_bytes = size / WAKEUPS_PER_RING;
}

static int pass_on(void *context, void *data, size_t size)
{
	struct ring *ring = context;

	ring->consume(ring->context, data, size);
	ring->budget -= (long)size;
	return ring->budget > 0 ? 0 : -EAGAIN;
}

int ring_open(struct ring *ring, int map_fd,
	      void (*consume)(void *context, const void *data, size_t size), void *context)
{
	*ring = (struct ring){ .fd = map_fd, .consume = consume, .context = context };
	ring->size = map_capacity(map_fd);
	if (ring->size)
		ring->buffer = ring_buffer__new(map_fd, pass_on, ring, NULL);
	return ring->buffer ? 0 : fail_errno("cannot map the ring buffer");
}

static bool read_up_to(struct ring *ring, long bytes)
{
	ring->budget = bytes;
	return ring_buffer__consume(ring->buffer) == -EAGAIN;
}

bool ring_read(struct ring *ring)
{
	return read_up_to(ring, BUDGET_BYTES);
}

void ring_drain(struct ring *ring)
{
	read_up_to(ring, ring->size);
}

void ring_close(struct ring *ring)
{
	ring_buffer__free(ring->buffer);
	ring->buffer = NULL;
}
