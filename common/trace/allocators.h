/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The functions and tracepoints by which memory is allocated and freed. */
#pragma once

#include "bpf/lib/shared/allocator.h"
#include "common/trace/target.h"

enum kernel_memory {
	KERNEL_SLABS,
	KERNEL_PAGES,
	KERNEL_PER_CPU
};

/* Each adds targets, and says in `allocators` what those of each id do. */
int allocators_add_kernel(struct targets *targets, enum kernel_memory memory,
			  struct allocator *allocators);
/* Without a library, in each of the scope's files that has a malloc(). `prefix` may be NULL. */
int allocators_add_user(struct targets *targets, const char *library, const char *prefix,
			struct allocator *allocators);
