/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* What the two flame graph formats share: both collect the whole profile, and draw it last. */
#pragma once

#include "common/out/flame_samples.h"
#include "common/out/sink.h"

struct flame {
	struct profile profile;
	struct flame_samples samples; /* only the page has any */
	const struct view *view;
};

void flame_start(struct output *output, const struct view *const *views);
struct path *flame_add(struct flame *flame, const struct view *view, const struct stack *stack);
void flame_release(struct output *output);

#define FLAME_SINK(add, draw)                                                              \
	{                                                                                  \
		.kinds = KIND(RECORD_STACK), .one_view = true, .one_report = true,         \
		.state_size = sizeof(struct flame), .start = flame_start, .record = (add), \
		.finish = (draw), .release = flame_release,                                \
	}

/* The heading, and the lines under it: totals and losses, then notes. Neither is escaped. */
char *flame_title(const struct output *output);
void flame_caption(const struct output *output, const struct summary *summary, string_vec *lines);

/* Writes the page of an HTML output, without the tasks that are left out. */
void flame_write_page(struct buf *out, struct output *output, const struct summary *summary);
