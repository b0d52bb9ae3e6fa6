/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Tables made from stacks: the hottest functions, or what the view's query asks for. In a
 * comparison, they show what changed most.
 */
#pragma once

#include <limits.h>

#include "common/out/output.h"

/* No number of rows was asked for. */
#define HOTTEST_ALL UINT_MAX

/* Turns a view of stacks into one of `count` rows. Its unit and query must be set. */
void hottest_view(struct view *view, u32 count, bool compared);

struct hottest *hottest_new(void);
void hottest_add(struct hottest *hottest, const struct view *view, const struct stack *stack);
/* Writes the rows, and frees `hottest`. */
void hottest_write(struct hottest *hottest, struct output *output, const struct view *view);
