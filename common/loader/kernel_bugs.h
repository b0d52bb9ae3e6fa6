/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Faults of some kernels that no trial can find safely, so they go by version. */
#pragma once

#include "common/loader/kernel.h"

/* Fails if reading user memory from an interrupt can hang this kernel. */
int kernel_check_sampled_reads(const struct kernel *kernel);

/* The flag of a tool that then leaves out that check. */
#define OPT_RISK_DEADLOCK(state, member)           \
	OPT_FLAG(                                  \
		0, "risk-deadlock", state, member, \
		"sample user stacks on a version of Linux that this can hang, unless it is patched")
