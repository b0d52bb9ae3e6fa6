/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps one object's maps within a budget, however many CPUs there are. */
#pragma once

#include "common/loader/object.h"

/*
 * For an object that is adapted to the kernel and not yet loaded. A size that the user chose stays.
 */
void object_fit_budget(struct object *object, bool rings_are_chosen);

/* Before it is configured: no table that its traffic fills gets more entries than this. */
void object_cap_maps(struct object *object, u32 entries);
