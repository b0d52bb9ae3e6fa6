/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

struct descendants_config {
	u32 root_pid;
};
