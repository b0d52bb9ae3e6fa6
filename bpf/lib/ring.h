/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Writing to a ring buffer. The reader looks every few milliseconds, and is woken only by a
 * backlog.
 */
#pragma once

#include "bpf/lib/base.h"

#define RING_RECORD_OVERHEAD 16 /* its header, and padding at most */

/* The loader sets the size. */
#define RING(name)                                  \
	struct {                                    \
		__uint(type, BPF_MAP_TYPE_RINGBUF); \
		__uint(max_entries, 4096);          \
	} name SEC(".maps")

/* Wakes the reader when a record of this size takes the backlog past another threshold. */
static __always_inline u64 backlog_wakeup(u64 backlog, u64 size)
{
	if ((backlog & (load_config.wakeup_bytes - 1)) + size + RING_RECORD_OVERHEAD >=
	    load_config.wakeup_bytes)
		return BPF_RB_FORCE_WAKEUP;
	return BPF_RB_NO_WAKEUP;
}

/* Counts no loss: for one of several records that make up an event. */
static __always_inline bool ring_try_send(void *ring, void *record, u64 size)
{
	return !bpf_ringbuf_output(
		ring, record, size,
		backlog_wakeup(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), size));
}

static __always_inline bool ring_try_send_now(void *ring, void *record, u64 size)
{
	return !bpf_ringbuf_output(ring, record, size, BPF_RB_FORCE_WAKEUP);
}

/* For a record that is written in place. Its size must be a constant. */
static __always_inline void *ring_try_reserve(void *ring, u64 size)
{
	return bpf_ringbuf_reserve(ring, size, 0);
}

static __always_inline void ring_commit(void *ring, void *record, u64 size, bool keep)
{
	/* The backlog already includes this record. */
	u64 backlog = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	u64 wakeup =
		backlog_wakeup(backlog - size - RING_RECORD_OVERHEAD, size + RING_RECORD_OVERHEAD);

	if (keep)
		bpf_ringbuf_submit(record, wakeup);
	else
		bpf_ringbuf_discard(record, wakeup);
}

static __always_inline void ring_send(void *ring, void *record, u64 size)
{
	if (!ring_try_send(ring, record, size))
		lose(LOSS_RING_FULL);
}
