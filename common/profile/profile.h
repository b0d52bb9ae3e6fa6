/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Stacks summed by the names of their frames: what folded output, flame graphs and tops show. */
#pragma once

#include "common/base/dict.h"
#include "common/profile/flat.h"

/* A comparison has two sides; anything else uses the first. */
enum side {
	SIDE_NOW,
	SIDE_BASELINE,
	SIDES
};

struct function {
	const char *name;
	const char *module; /* empty unless the profile is by_module */
	const char *file;   /* empty, with a line of 0, unless it is by_line */
	u32 line;
	enum frame_kind kind;
	u32 rank; /* in order of name, once sorted */
};

/* Its dict key is the indices of its functions, as u32s from root to leaf. */
struct path {
	u64 values[SIDES];
};

struct profile {
	struct dict functions, paths;
	u64 totals[SIDES];
	bool by_module; /* functions of one name in two files stay apart */
	bool by_line;	/* and so do the lines of one function, under its name */
	bool compared;
	struct flat flat;
	struct buf key;
	u32_vec indices;
};

/* Returns the path that it was added to. */
struct path *profile_add(struct profile *profile, const struct stack *stack,
			 const struct stack_style *style);
/* Every path, in order of names, in an array to free. */
struct path **profile_sorted(struct profile *profile);
/* Leaves it empty. */
void profile_free(struct profile *profile);

static inline size_t path_depth(const struct path *path)
{
	return dict_key_size(path) / sizeof(u32);
}

static inline u32 path_index(const struct path *path, size_t level)
{
	return ((const u32 *)dict_key(path))[level];
}

static inline struct function *path_function(const struct profile *profile, const struct path *path,
					     size_t level)
{
	return profile->functions.values.at[path_index(path, level)];
}

/* How many frames two paths share, from the root. `a` may be NULL. */
size_t profile_paths_shared(const struct path *a, const struct path *b);
