/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/abi/types.h"

#define ALLOCATORS_MAX 64

enum allocator_kind {
	/* At their return. */
	RETURNS_BLOCK,
	STORES_BLOCK, /* where its first argument points, and returns 0 */
	RESIZES_BLOCK,
	MAPS_PAGES, /* these three take the arguments of mmap(), mremap() and munmap() */
	REMAPS_PAGES,
	UNMAPS_PAGES,
	/* At their entry. */
	FREES_BLOCK,
	REPORTS_BLOCK,
	REPORTS_OBJECT, /* `size` is its cache */
	REPORTS_PAGES,	/* `size` is their order */
};

/* What a probed function or tracepoint does. Arguments count from 1, and 0 is none. */
struct allocator {
	u8 kind, address, size, count;
};
