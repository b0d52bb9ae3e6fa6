/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

#define WORKQUEUE_NAME_WORDS 4

union workqueue_name {
	char text[WORKQUEUE_NAME_WORDS * sizeof(u64)];
	u64 words[WORKQUEUE_NAME_WORDS];
};

struct wqlat_config {
	union workqueue_name only; /* or empty */
	bool per_workqueue;
};
