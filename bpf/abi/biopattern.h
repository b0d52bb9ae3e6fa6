/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/request.h"

struct biopattern_key {
	char disk[DISK_NAME_SIZE];
};

struct io_pattern {
	u64 count, sequential, bytes, retries;
};
