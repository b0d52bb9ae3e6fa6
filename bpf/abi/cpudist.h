/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

struct cpudist_config {
	bool off_cpu, idle;
};
