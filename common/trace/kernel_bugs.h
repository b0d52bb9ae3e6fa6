/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Faults of some kernels that no trial can find safely, so they go by version. */
#pragma once

#include "common/trace/kernel.h"

/* Fails if reading user memory from an interrupt can hang this kernel. */
int kernel_check_sampled_reads(const struct kernel *kernel);
