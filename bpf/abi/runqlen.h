/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

struct runqlen_config {
	bool per_cpu, occupancy;
};

struct occupancy {
	u64 samples, occupied;
};
