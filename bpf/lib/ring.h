/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Writing to a ring. The reader looks every few milliseconds, and is woken only by a backlog. */
#pragma once

#include "bpf/lib/base.h"

/* The loader sets the size. */
#define RING(name)                                  \
	struct {                                    \
		__uint(type, BPF_MAP_TYPE_RINGBUF); \
		__uint(max_entries, 4096);          \
	} name SEC(".maps")

/* Wakes the reader when a record of this size takes the backlog past another threshold. */
static __always_inline u64 ring_wakeup(void *ring, u64 size)
{
	u64 backlog = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	u64 header_and_padding = 16;

	if (backlog % runtime.wakeup_bytes + size + header_and_padding >= runtime.wakeup_bytes)
		return BPF_RB_FORCE_WAKEUP;
	return BPF_RB_NO_WAKEUP;
}

/* Counts no loss: for one of several records that make up an event. */
static __always_inline bool ring_try_send(void *ring, void *record, u64 size)
{
	return !bpf_ringbuf_output(ring, record, size, ring_wakeup(ring, size));
}

static __always_inline void ring_send(void *ring, void *record, u64 size)
{
	if (!ring_try_send(ring, record, size))
		lose(LOSS_RING_FULL);
}
