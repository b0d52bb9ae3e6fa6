/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reading a ring buffer on a budget, so that a flood cannot keep signals waiting. */
#pragma once

#include "common/trace/probe.h"

struct ring {
	struct ring_buffer *buffer;
	int fd;
	void (*consume)(void *context, const void *data, size_t size);
	void *context;
	long size, budget;
};

/* Sizes the object's ring. `bytes` is rounded up to a power of two. */
void ring_configure(struct probe *probe, const char *map, u64 bytes);
int ring_open(struct ring *ring, int map_fd,
	      void (*consume)(void *context, const void *data, size_t size), void *context);
/* Returns whether it stopped with records left. */
bool ring_read(struct ring *ring);
/* Reads at least all that is in the ring now. */
void ring_drain(struct ring *ring);
void ring_close(struct ring *ring);
