/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/request.h"

struct bitesize_key {
	char comm[COMM_SIZE];
	u64 writeback;
};
