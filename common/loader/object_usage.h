/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What this process's BPF objects take. They are found by file descriptor, whoever loaded them. */
#pragma once

#include "common/base/dict.h"

struct object_usage {
	struct dict programs; /* the time of each, which outlasts it */
	u64 program_ns;	      /* 0 unless the kernel is timing programs */
	u64 map_bytes;
};

/* False without /proc. */
bool object_usage_update(struct object_usage *usage);
void object_usage_free(struct object_usage *usage);

/*
 * Makes the kernel time every BPF program until `fd` is closed. It is -1
 * if a sysctl sees to that.
 */
int object_usage_start_timing(int *fd);
