// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * A wakeup costs the traced task more than a record does, so programs ask for one only when the
 * backlog passes `wakeup_bytes` (bpf/lib/ring.h), and the reader must also look on a timer. libbpf
 * would read for as long as records come: its callback fails with EAGAIN to stop it, once the
 * budget is spent.
 */
#include "common/loader/ring.h"

#include <bpf/libbpf.h>
#include <unistd.h>

#include "common/base/error.h"

#define BUDGET_BYTES (256 << 10)
#define WAKEUPS_PER_RING 16
/* Well within the smallest ring buffer that the budget for maps leaves. */
#define WAKEUP_BYTES_MAX (1 << 20)
#define CPUS_PER_SHARE 8
#define SHARES_MAX 8
#define SMALL_SHARES_MAX 2
#define SCALED_BYTES_MAX (32 << 20)

u32 ring_possible_cpus(void)
{
	return MAX(libbpf_num_possible_cpus(), 1);
}

u64 ring_size_for_cpus(const struct object *object, u64 bytes)
{
	u64 shares = (ring_possible_cpus() + CPUS_PER_SHARE - 1) / CPUS_PER_SHARE;

	shares = MIN(shares, object->small_rings ? SMALL_SHARES_MAX : SHARES_MAX);
	return MAX(bytes, MIN(bytes * shares, SCALED_BYTES_MAX));
}

void ring_configure(struct object *object, struct map_name map, u64 bytes)
{
	u64 size = getpagesize();

	while (size < bytes)
		size *= 2;
	object_resize(object, map, size);
	/* An object with two ring buffers has one threshold. */
	object->load_config.wakeup_bytes =
		MIN(size / WAKEUPS_PER_RING, object->load_config.wakeup_bytes ?: WAKEUP_BYTES_MAX);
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
