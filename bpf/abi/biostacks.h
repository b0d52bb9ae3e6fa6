/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/request.h"

struct biostacks_key {
	struct stack_owner owner;
	char disk[DISK_NAME_SIZE];
	u64 writeback;
};
