/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeping a record after the call that brought it, as a timeline or a recorder must. */
#pragma once

#include "common/record/schema.h"

/*
 * The copy owns all that it points to, down to its frames' names, and is one block for free(). It
 * is read with the same view. Of the row, only an event's header and the view's columns are kept.
 * NULL for an incident, which is the last record of its run.
 */
struct record *record_copy(const struct view *view, const struct record *record);
