/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading a ring buffer on a budget, so that a flood cannot keep signals waiting. */
#pragma once

#include "common/loader/object.h"

struct ring {
	struct ring_buffer *buffer;
	int fd;
	void (*consume)(void *context, const void *data, size_t size);
	void *context;
	long size, budget;
};

/* The usual size on a small machine. */
#define RING_BYTES (4 << 20)
/* For a tool whose options leave it no events to send. */
#define RING_BYTES_MIN 4096

/* One more than the highest number that a CPU can have. */
u32 ring_possible_cpus(void);
/* Scales up a size that suits 8 CPUs. The budget for maps may take some of that back. */
u64 ring_size_for_cpus(const struct object *object, u64 bytes);
/* Sizes the object's ring buffer. `bytes` is rounded up to a power of two. */
void ring_configure(struct object *object, struct map_name map, u64 bytes);
/*
 * The ring must not move until it is closed, and borrows `map_fd` for that long. A record is valid
 * only during its call of `consume`.
 */
int ring_open(struct ring *ring, int map_fd,
	      void (*consume)(void *context, const void *data, size_t size), void *context);
/* Returns whether it stopped with records left. */
bool ring_read(struct ring *ring);
/* Reads at least all that is in the ring buffer now. */
void ring_drain(struct ring *ring);
/* A zeroed or closed one may be closed. */
void ring_close(struct ring *ring);
