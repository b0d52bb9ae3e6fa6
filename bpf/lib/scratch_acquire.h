/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Scratch slots for programs that can be preempted or interrupted by their own copies, as uprobes
 * and probes on any kernel function can. Such a program stays on its CPU, and acquires one of that
 * CPU's slots.
 */
#pragma once

#include "bpf/lib/base.h"

#define ACQUIRABLE_SLOTS 3
#define CAPTURE_SLOTS ACQUIRABLE_SLOTS

MAP(scratch_users, PERCPU_ARRAY, u32, u64, ACQUIRABLE_SLOTS);

static __always_inline void scratch_release(u32 cpu_slot)
{
	u64 *users = bpf_map_lookup_elem(&scratch_users, &cpu_slot);

	if (users)
		__sync_fetch_and_add(users, -1);
}

/* Returns the slot, or ACQUIRABLE_SLOTS if all are taken, which is counted. */
GLOBAL u32 scratch_acquire(void)
{
#pragma unroll
	for (u32 i = 0; i < ACQUIRABLE_SLOTS; i++) {
		u32 cpu_slot = i;
		volatile u64 *users = bpf_map_lookup_elem(&scratch_users, &cpu_slot);

		if (!users || i >= load_config.scratch_slots)
			break;
		/* Older kernels have no atomic with a result, but whoever then reads 1 is alone. */
		__sync_fetch_and_add(users, 1);
		if (*users == 1)
			return i;
		__sync_fetch_and_add(users, -1);
	}
	lose(LOSS_RECURSION);
	return ACQUIRABLE_SLOTS;
}
