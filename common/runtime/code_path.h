/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * A JIT may say which function it had inlined only at some points of its code. The point that
 * describes a sample is the next that would run, which in a loop is not the next by address.
 */
#pragma once

#include "common/base/vec.h"

/* All places are offsets into the code, which is x86-64's and is untrusted. */
struct code_path {
	bool (*read)(const void *context, void *to, size_t size, u64 address);
	const void *context;
	u64 start;
	u32 size;
	const u32_vec *points; /* in order */
	u32 exits;	       /* if not 0, each place from here on is a point too */
	bool left_loop;	       /* set if the path went round a loop that has no point */
	bool pushed_fp, popped_fp;
};

enum path_end {
	PATH_AT_POINT,
	PATH_RETURNS,
	PATH_JUMPS_OUT, /* through a slot, as a tail call does */
	PATH_LOST,
};

/* The index of the first point at or after a place, which may be one past the last. */
size_t code_point_from(const u32_vec *points, u32 place);
/* Moves `place` along the likely path: once round each loop, and past other conditions. */
enum path_end code_path_follow(struct code_path *path, u32 *place);
