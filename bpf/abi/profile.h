/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

struct profile_config {
	u64 value; /* of one sample; 0 for the number of events that it stands for */
	bool idle, wall, by_thread;
};
