/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The table of the hottest functions, or of those that changed most between two profiles. */
#pragma once

#include "common/out/output.h"

/* Turns a view of stacks into one of `count` rows. */
void hottest_view(struct view *view, u32 count, bool compared);

struct profile *hottest_new(void);
void hottest_add(struct profile *profile, const struct stack *stack);
/* Writes the rows, and frees the profile. */
void hottest_write(struct profile *profile, struct output *output, const struct view *view);
