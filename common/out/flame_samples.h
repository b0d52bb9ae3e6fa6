/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Whose a profile's paths are, and when they were sampled. Time is kept in the cells of the page's
 * heat map, which double in length whenever there would be too many of them, or of the samples.
 */
#pragma once

#include "common/profile/profile.h"

#define CELL_NS (20 * NS_PER_MS)
#define CELLS_PER_COLUMN 50
#define CELL_COLUMNS_MAX 3600
#define TIMED_SAMPLES_MAX (1 << 21)

struct flame_task {
	u32 pid, tid;
	const char *name;
	u64 value, asleep; /* the second is the part in interruptible sleep */
	bool left_out;
};

/* One task's part of one path. */
struct flame_stack {
	u32 path, task;
	u64 values[SIDES];
};

struct flame_sample {
	u64 cell, value;
	u32 stack;
};

/* A zeroed one is empty. */
struct flame_samples {
	struct dict tasks, stacks;
	VEC(struct flame_sample) timed;
	u64 origin;  /* the time at which cell 0 starts */
	u32 doubled; /* how often the cells were */
	struct buf key;
};

/* `time` is NULL unless it is one sample. */
void flame_samples_add(struct flame_samples *samples, const struct stack *stack,
		       const struct path *path, const u64 *time);
/* Puts the timed ones in order, with cells that count from the first sample's. */
void flame_samples_finish(struct flame_samples *samples);
void flame_samples_free(struct flame_samples *samples);

static inline u64 flame_cell_ns(const struct flame_samples *samples)
{
	return CELL_NS << samples->doubled;
}
