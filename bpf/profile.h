/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/lib/shared/types.h"

struct profile_config {
	u64 value; /* of one sample */
	bool idle, wall;
};
