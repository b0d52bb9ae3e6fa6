/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The functions and tracepoints by which memory is allocated and freed. */
#pragma once

#include "bpf/abi/allocator.h"
#include "common/probes/attach_point.h"

#define ALLOCATORS_ADVICE \
	"name the allocator's file with -O, and any prefix of its functions with -S; Go and Java have heaps of their own"

enum kernel_memory {
	KERNEL_SLABS,
	KERNEL_PAGES,
	KERNEL_PER_CPU
};

/* Each adds attach points, and says in `allocators` what those of each id do. */
/* The same for one more file. */
void allocators_add_file(struct attach_points *points, struct binary *binary, const char *prefix);
int allocators_add_kernel(struct attach_points *points, enum kernel_memory memory,
			  struct allocator *allocators);
/* Without a library, in each of the scope's files that has a malloc(). `prefix` may be NULL. If it
 * `waits` for later files, finding none is no error. */
int allocators_add_user(struct attach_points *points, const char *library, const char *prefix,
			bool waits, struct allocator *allocators);
