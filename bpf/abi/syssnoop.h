/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/syscall_record.h"

#define NO_DURATION (~0ULL)

struct syssnoop_config {
	u64 min_duration;
	s32 error;
	bool by_name, only_failed;
};

struct syssnoop_event {
	struct syscall_event base;
	u64 duration;
	bool ongoing, began_earlier;
};
