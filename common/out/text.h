/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of the text format. */
#pragma once

#include "common/base/dict.h"
#include "common/out/incident.h"
#include "common/out/sink.h"

void text_write_hist(struct buf *out, const struct view *view, const struct record *record);

/* Stacks that read the same are summed in `blocks`, and written with the largest last. */
void text_collect_stack(struct dict *blocks, const struct view *view, const struct stack *stack);
void text_write_stacks(struct buf *out, const struct view *view, struct dict *blocks);
void text_write_frames(struct buf *out, const struct view *view, const struct task_stack *task);
void text_write_incident(struct buf *out, const struct incident *incident);
