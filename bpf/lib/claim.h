/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Scratch slots for programs that can be preempted or interrupted by their own copies, as uprobes
 * and probes on any kernel function can. Such a program stays on its CPU, and claims one of its
 * roles.
 */
#pragma once

#include "bpf/lib/base.h"

#define CLAIM_ROLES 3
#define CAPTURE_ROLES CLAIM_ROLES

MAP(claims, PERCPU_ARRAY, u32, u64, CLAIM_ROLES);

static __always_inline void claim_release(u32 role)
{
	u64 *claimants = bpf_map_lookup_elem(&claims, &role);

	if (claimants)
		__sync_fetch_and_add(claimants, -1);
}

/* Returns the role, or CLAIM_ROLES if all are taken, which is counted. */
GLOBAL u32 claim_role(void)
{
#pragma unroll
	for (u32 i = 0; i < CLAIM_ROLES; i++) {
		u32 role = i;
		volatile u64 *claimants = bpf_map_lookup_elem(&claims, &role);

		if (!claimants || i >= runtime.claimable_roles)
			break;
		/* Older kernels have no atomic with a result, but whoever then reads 1 is alone. */
		__sync_fetch_and_add(claimants, 1);
		if (*claimants == 1)
			return i;
		__sync_fetch_and_add(claimants, -1);
	}
	lose(LOSS_RECURSION);
	return CLAIM_ROLES;
}
